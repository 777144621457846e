"""Keeping credentials out of everything that a run writes or prints."""

import re
from typing import Any

from docclust_spark.errors import UsageError

# `user:password@` in a URL. Secret keys may hold slashes, so only a port number tells `host:8020/a@b` apart.
_LOGIN = re.compile(r"(?<=://)[^\s/:@\[]*:(?!\d+/)[^\s@]+@")
_SIGNED = re.compile(r"(?i)(?<=[?&;])([\w.-]{0,40}(?:sig|signature|token|password|secret|credential|key)=)[^\s&;]+")


def scrub(value: Any) -> Any:
    """A text, or a JSON value, with the logins and signatures of its URLs blanked."""
    if isinstance(value, str):
        return _SIGNED.sub(r"\1***", _LOGIN.sub("***@", value)) if "://" in value else value
    if isinstance(value, dict):
        return {scrub(key): scrub(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub(item) for item in value]
    return value


def refuse_credentials(path: str) -> None:
    """Spark logs the paths it is given, and they end up in `source`, so a path may not carry a secret."""
    if scrub(path) != path:
        raise UsageError(
            f"{scrub(path)} holds a credential. Give it in Spark's settings or the environment instead, "
            "such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
