"""How much is read before input is refused. docs/input.md states these."""

MB = 1 << 20

DOCUMENT = 64 * MB  # one record or text document, markup included
REMOTE_FILE = 256 * MB  # a file that Spark loads whole; its JVM holds a few copies on the way
ARCHIVE_DEPTH = 6  # archives and compression inside each other
ENTITY = 10_000  # characters that one XML entity stands for
EXPANSION_RATIO = 200  # unpacked bytes for each stored byte
EXPANSION_FLOOR = 128 * MB  # up to here any ratio will do


def unread(size: int) -> int:
    """A malformed stretch counts as one record. One long enough to hide many counts as unread bytes too."""
    return size if size > 64 * 1024 else 0
