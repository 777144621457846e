"""How much is read before input is refused. docs/input.md states these."""

MB = 1 << 20

DOCUMENT = 64 * MB  # one record or text document, markup included
REMOTE_FILE = 256 * MB  # a file that Spark loads whole; its JVM holds a few copies on the way
ARCHIVE_DEPTH = 6  # archives and compression inside each other
ENTITY = 10_000  # characters that one XML entity stands for
MANY_RECORDS = 64 * 1024  # a malformed stretch this long may hide many records, so its bytes count as unread
EXPANSION_RATIO = 200
EXPANSION_FLOOR = 128 * MB


def expansion(size: int) -> int:
    """How many bytes a compressed file or an archive of this size may unpack to."""
    return max(EXPANSION_FLOOR, EXPANSION_RATIO * size)
