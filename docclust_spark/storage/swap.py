"""Publishing where folders rename atomically: build the result beside the output, then swap it in."""

from docclust_spark.storage.contents import is_scratch
from docclust_spark.storage.folder import Folder


def beside(output: Folder, suffix: str) -> Folder:
    return output.parent / f".{output.name}.docclust-{suffix}"


def restore(output: Folder) -> None:
    """Put back a result that a killed run had moved aside."""
    previous = beside(output, "previous")
    if not output.exists() and previous.exists():
        previous.rename(output)


def stop_rivals(output: Folder, scratch: Folder) -> None:
    """Take away the work of every other run aimed at this output, dead or alive: the first to finish wins.

    Theirs moves into ours, so of two runs that try this on each other only one can succeed.
    """
    for name in output.parent.list():
        rival = beside(output, name[-16:])
        if is_scratch(name) and name == rival.name != scratch.name:
            rival.rename(scratch / name[-16:])


def swap_in(staging: Folder, output: Folder, replace: bool) -> bool:
    """False if another run came between. A replaced result ends up in the scratch folder."""
    if not replace:
        return not output.exists() and staging.rename(output)
    if staging.exchange(output):
        return True
    # Two steps, between which readers and the next run find the earlier result at `previous`.
    previous, scratch = beside(output, "previous"), staging.parent
    try:
        # A rival that was stopped in mid-swap may still move the earlier result aside, or back.
        for attempt in range(4):
            if not staging.exists():
                break
            if output.exists():
                previous.rename(scratch / f"stale-{attempt}")
                output.rename(previous)
            if staging.rename(output):
                previous.rename(scratch / "replaced")
                return True
        return False
    finally:
        restore(output)
