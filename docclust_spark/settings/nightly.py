"""Carrying a model forward."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class NightlySettings:
    """Carrying a model forward."""
