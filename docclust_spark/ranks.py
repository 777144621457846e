"""Ranks within groups, for taking the first few of each."""

import numpy as np


def places_among_equals(keys: np.ndarray) -> np.ndarray:
    """The place of each sorted key among its equals, from 0."""
    return np.arange(len(keys)) - keys.searchsorted(keys)
