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
    """The `java` program: from JAVA_HOME, else PATH, else this Python environment's own `lib/jvm`."""
    spark = tuple(map(int, version("pyspark").split(".")[:2]))
    oldest, newest = (8, 21) if spark < (4, 0) else (17, 21) if spark < (4, 2) else (17, 25)
    homes = [os.environ.get("JAVA_HOME"), None, f"{sys.prefix}/lib/jvm"]
    unsuitable = []
    for home in homes:
        java = shutil.which("java", path=home and os.path.join(home, "bin"))
        release = _release(java) if java else None
        if java and release and oldest <= release <= newest:
            return Path(java)
        if release:
            unsuitable.append(f"{java} is Java {release}")
    found = f" ({'; '.join(dict.fromkeys(unsuitable))})" if unsuitable else ""
    raise DocclustError(
        f"Spark needs Java {oldest} to {newest}, and none was found{found}. Install it with:\n  {_install_line()}"
    )


def _release(java: str) -> int | None:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    match = re.search(r'version "(?:1\.)?(\d+)', banner)
    return int(match[1]) if match else None


def _install_line() -> str:
    lines = {
        "apt-get": "sudo apt-get install default-jre-headless",
        "dnf": "sudo dnf install java-21-openjdk-headless",
        "brew": "brew install --cask temurin@17",
        "winget": "winget install EclipseAdoptium.Temurin.17.JRE",
    }
    return next((line for tool, line in lines.items() if shutil.which(tool)), "conda install -c conda-forge openjdk=17")
