"""What to read."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadingSettings:
    """What to read."""
