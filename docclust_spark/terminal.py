"""Users' text, made safe to print."""

import re

# C0 and C1 controls, line separators, and the marks that reorder what a terminal shows.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def printable(text: str) -> str:
    """One line that cannot move the cursor or restyle the terminal."""
    return _CONTROLS.sub(" ", text)
