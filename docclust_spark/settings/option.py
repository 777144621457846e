"""How a setting is declared, once, for the TOML file, the command line and Python."""

from dataclasses import field
from typing import Any


def option(default: Any, help: str, metavar: str | None = None, *, short: str | None = None, **limits: float) -> Any:
    """A settings field. `limits` are any of ge, gt, le and lt.

    The field's type decides the flag: a bool is a switch (`--no-name` when it is on by default),
    a tuple takes several values, and a Literal lists its choices.
    """
    return field(default=default, metadata={"help": help, "metavar": metavar, "short": short, "limits": limits})
