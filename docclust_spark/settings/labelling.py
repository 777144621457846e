"""How to name clusters."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LabellingSettings:
    """How to name clusters."""
