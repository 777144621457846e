"""Data-lake tables."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LakeSettings:
    """Data-lake tables."""
