"""Finding a Java that the installed Spark runs on."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from docclust_spark.errors import DocclustError


def find_java() -> Path:
    """Java's home folder: from JAVA_HOME, else PATH, else this Python environment's own `lib/jvm`."""
    spark = tuple(map(int, version("pyspark").split(".")[:2]))
    oldest, newest = (8, 21) if spark < (4, 0) else (17, 21) if spark < (4, 2) else (17, 25)
    homes = [os.environ.get("JAVA_HOME"), None, f"{sys.prefix}/lib/jvm"]
    unsuitable = []
    for home in homes:
        java = shutil.which("java", path=home and os.path.join(home, "bin"))
        if java and (found := _describe(java)):
            release, own_home = found
            if oldest <= release <= newest:
                return own_home
            unsuitable.append(f"{java} is Java {release}")
    others = f" ({'; '.join(dict.fromkeys(unsuitable))})" if unsuitable else ""
    raise DocclustError(
        f"Spark needs Java {oldest} to {newest}, and none was found{others}. Install it with:\n  {_install_line()}"
    )


def _describe(java: str) -> tuple[int, Path] | None:
    """Its release and its home, which the path of a version manager's shim does not show."""
    shown = subprocess.run([java, "-XshowSettings:properties", "-version"], capture_output=True, text=True).stderr
    release, home = re.search(r"java\.version = (?:1\.)?(\d+)", shown), re.search(r"java\.home = (.+)", shown)
    return (int(release[1]), Path(home[1])) if release and home else None


def _install_line() -> str:
    lines = {
        "apt-get": "sudo apt-get install default-jre-headless",
        "dnf": "sudo dnf install java-21-openjdk-headless",
        "brew": "brew install --cask temurin@17",
        "winget": "winget install EclipseAdoptium.Temurin.17.JRE",
    }
    return next((line for tool, line in lines.items() if shutil.which(tool)), "conda install -c conda-forge openjdk=17")
