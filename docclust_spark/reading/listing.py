"""From the user's paths and globs to files."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from docclust_spark.errors import UsageError
from docclust_spark.reading.names import hidden, is_marker, unwanted
from docclust_spark.reading.records import Reject
from docclust_spark.storage.contents import MANIFEST, is_scratch, own_files
from docclust_spark.storage.folder import Folder, local_path, open_folder
from docclust_spark.storage.table_roots import table_format, table_root

FOLDER = -1  # in place of a size
SPECIAL = -2  # a pipe, a socket or a device
_MAGIC = re.compile(r"[*?\[{]")


class File(NamedTuple):
    path: str  # absolute; a URL unless it is local
    name: str  # relative to the folder that holds all inputs
    size: int
    root: str  # the folder that it was found under
    verdict: Reject | None = None  # why it is not to be opened

    @property
    def is_local(self) -> bool:
        return self.path.startswith("/")


class Tree:
    """The local filesystem. A subclass stands for the others."""

    def locate(self, given: str) -> str:
        return os.path.abspath(local_path(given))

    def folder(self, path: str) -> Folder:
        return open_folder(path)

    def size(self, path: str) -> int | None:
        """None if the path does not exist."""
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status.st_size if stat.S_ISREG(status.st_mode) else FOLDER if stat.S_ISDIR(status.st_mode) else SPECIAL

    def scan(self, path: str) -> dict[str, int]:
        """The size of each entry. A broken link has none, and is rejected when it is opened."""
        with os.scandir(path) as entries:
            return {e.name: e.stat().st_size if e.is_file() else self.size(e.path) or 0 for e in entries}


def list_files(inputs: Sequence[tuple[Tree, str]], exclude: Iterable[Folder] = ()) -> list[File]:
    """Every file once, sorted by name. Markers, work in progress and the folders in `exclude` are left out."""
    seen = {folder.url for folder in exclude}
    found: dict[str, tuple[int, str, Reject | None]] = {}
    roots = []
    for tree, given in inputs:
        root, matches = expand(tree, given)
        roots.append(root)
        for path, size in matches:
            if size == SPECIAL:
                raise UsageError(f"The input {path} is a pipe or a device. Save its content to a file.")
            alone = len(inputs) == len(matches) == 1  # else a glob may have swept it up, ours or the shell's
            if not alone and is_marker(path):
                continue
            verdict = None if alone else unwanted(posixpath.basename(path))
            entries = _walk(tree, path, seen, alone) if size == FOLDER else [(path, size, verdict)]
            found.update((file, (length, root, why)) for file, length, why in entries)
    common = len("/".join(os.path.commonprefix([root.rstrip("/").split("/") for root in roots])))  # noqa: RUF071
    return [File(path, path[common:].lstrip("/"), *found[path]) for path in sorted(found)]


def expand(tree: Tree, given: str) -> tuple[str, Sequence[tuple[str, int]]]:
    """The folder that an input lies in or is, and the paths that it stands for, with their sizes."""
    path = tree.locate(given)
    size = tree.size(path)
    if size is not None:
        return (path if size == FOLDER else posixpath.dirname(path)), [(path, size)]
    if not _MAGIC.search(given):
        raise UsageError(f"The input {given} does not exist.")
    root, parts = path, list[str]()
    while (_MAGIC.search(root) and tree.size(root) is None) or not parts:
        root, _, part = root.rpartition("/")
        parts.insert(0, part)
    patterns = _alternatives("/".join(parts)) if tree.size(root or "/") == FOLDER else []
    matches = sorted({match for pattern in patterns for match in _glob(tree, root, pattern.split("/"))})
    if not matches:
        raise UsageError(f"The input {given} does not exist, and matches no file as a glob.")
    return root, matches


def _alternatives(pattern: str) -> list[str]:
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern]
    choices = (pattern[: braces.start()] + choice + pattern[braces.end() :] for choice in braces[1].split(","))
    return [alternative for choice in choices for alternative in _alternatives(choice)]


def _glob(tree: Tree, folder: str, parts: list[str]) -> Iterator[tuple[str, int]]:
    part, rest = parts[0], parts[1:]
    entries = tree.scan(folder or "/")
    if _is_result(tree, folder, entries):
        return
    if part == "**" and rest:
        yield from _glob(tree, folder, rest)
    matched = []
    for name, size in entries.items():
        path = f"{folder}/{name}"
        if not fnmatchcase(name, part) or is_marker(name) or is_scratch(name):
            continue
        if not rest:
            if size != FOLDER or not (hidden(name) or own_files(tree.folder(path)) is not None):
                matched.append((path, size))
        elif size == FOLDER and (name == part or not hidden(name)) and not (part == "**" and os.path.islink(path)):
            yield from _glob(tree, path, parts if part == "**" else rest)
    if matched and (table := table_root(tree.folder(folder or "/"))):
        raise _holds_table(*table)
    yield from matched


def _walk(tree: Tree, path: str, seen: set[str], alone: bool = False) -> Iterator[tuple[str, int, Reject | None]]:
    folder = tree.folder(path)
    if folder.url in seen:  # an output, or a link to a folder that is read already
        return
    seen.add(folder.url)
    try:
        entries = tree.scan(path)
    except PermissionError as error:
        raise UsageError(f"Cannot list the input folder {path}: {error.strerror}.") from None
    if _is_result(tree, path, entries):
        if alone:
            raise UsageError(f"The input {path} is a docclust result, not a collection of documents.")
        return
    if entries.keys() & {"_delta_log", "metadata", ".hoodie"} and (kind := table_format(folder)):
        raise _holds_table(folder, kind)
    for name, size in sorted(entries.items()):
        inner = f"{path.rstrip('/')}/{name}"
        if name[0] in "._" and (is_marker(name) or is_scratch(name)):
            continue
        if size >= 0:
            yield inner, size, unwanted(name)
        elif size == SPECIAL or hidden(name):
            yield inner, 0, hidden(name) or Reject(None, "not a document", "a pipe or a device", skipped=True)
        elif name.endswith("_files") and entries.keys() & {name[:-6] + ".html", name[:-6] + ".htm"}:
            part = Reject(None, "not a document", "part of a saved page", skipped=True)
            yield from ((file, length, part) for file, length, _ in _walk(tree, inner, seen))
        else:
            yield from _walk(tree, inner, seen)


def _is_result(tree: Tree, path: str, entries: dict[str, int]) -> bool:
    return MANIFEST in entries and own_files(tree.folder(path)) is not None


def _holds_table(root: Folder, kind: str) -> UsageError:
    return UsageError(
        f"{root} is a table ({kind.capitalize()}), whose files include deleted rows. Name it as an input of its own."
    )
