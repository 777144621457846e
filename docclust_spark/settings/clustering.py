"""How to cluster."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ClusteringSettings:
    """How to cluster."""
