"""Cutting records out of a stream of markup, without parsing it."""

import re
from collections.abc import Generator, Iterable, Iterator

from docclust_spark.reading import limits
from docclust_spark.reading.records import TRUNCATED, Reject, too_large
from docclust_spark.reading.xml.structure import Structure

_PREFIX = r"(?:[\w.-]++:)?+"
_REST = r"""(?=[\s/>])(?:(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+|[^<>]*+)>"""
_TAG = re.compile(r"<[^<>]*>?|%[\w.-]+;")
_WORD = re.compile(r"\w\w")
_CLOSERS = {"<![CDATA[": "]]>", "<!--": "-->"}


class Framer:
    """Yields each record's markup, and a reject for whatever looks like a record and is not whole."""

    def __init__(self, structure: Structure, last: bool = True) -> None:
        names, strays = ("|".join(map(re.escape, tags)) for tags in (structure.tags, structure.strays))
        root = _PREFIX + re.escape(structure.root or "")
        self.token = re.compile(rf"<(?:(/?){_PREFIX}(?:{names}){_REST}|!\[CDATA\[|!--)")
        # Most records hold no CDATA, comment or other record, and one match takes them whole.
        tag = rf"{_PREFIX}(?:{names})"
        self.plain = re.compile(rf"\s*+(<{tag}{_REST}(?<!/>)(?:[^<]++|<(?!!|/?{tag}[\s/>]))*+</{tag}\s*>)")
        self.stray = re.compile(rf"<{_PREFIX}({strays})(?:\s[^<>]*)?(?<!/)>") if strays else None
        self.root_end = re.compile(rf"</{root}\s*>|<{root}(?:\s[^<>]*)?/>")
        self.root, self.last = structure.root, last
        self.sound = True  # every record was closed, so a piece of a file reads as it does within the whole
        self.root_closed = False
        self.skipping = False  # through the rest of a record that is over the limit
        self.missing: set[str] = set()  # closers that the rest of the text lacks

    def opening(self, text: str) -> str | None:
        """How the first record's start tag begins, such as `<doc>` or `<ns:doc `."""
        tags = (token[0] for token in self.token.finditer(text) if token[1] == "")
        return next((re.split(r"(?<=[ >])|(?=\s)", tag)[0] for tag in tags), None)

    def frames(self, blocks: Iterable[str]) -> Iterator[str | Reject]:
        text, blocks, final = "", iter(blocks), False
        while not final:
            # An open record is scanned again with more text, so the text doubles to keep that cheap.
            more, size = [text], 0
            while size <= min(len(text), 16 * limits.MB) and not final:
                block = next(blocks, None)
                final = block is None
                more.append(block or "")
                size += len(more[-1])
            text, more, self.missing = "".join(more), [], set()
            text = text[(yield from self._scan(text, final)) :]
        if self.last and self.root and not self.root_closed:
            yield Reject(None, TRUNCATED, f"the file ends before </{self.root}>")

    def _scan(self, text: str, final: bool) -> Generator[str | Reject, None, int]:
        """Returns where the unfinished rest begins."""
        at = 0
        while True:
            while (plain := self.plain.match(text, at)) and len(record := plain[1]) <= limits.DOCUMENT:
                at, self.root_closed, self.skipping = plain.end(), False, False
                yield record
            if not (token := self.token.search(text, at)):
                break
            start = token.start()
            if token[1]:
                if not self.skipping:
                    yield Reject(None, "malformed XML", f"{token[0][:80]} closes nothing")
                at, self.skipping = token.end(), False
                continue
            if start - at > 3:
                yield from self._between(text, at, start)
            end = self._record_end(text, token) if token[1] == "" else self._section_end(text, token)
            if end is None:
                if not final and len(text) - start <= limits.DOCUMENT:
                    return start
                end = yield from self._give_up(text, start, final)
            elif token[1] == "":
                self.root_closed = self.skipping = False
                yield text[start:end] if end - start <= limits.DOCUMENT else too_large(None, end - start)
            at = end
        tag = text.rfind("<", at)  # it may be cut short
        end = len(text) if final or tag < 0 or len(text) - tag > limits.DOCUMENT else tag
        yield from self._between(text, at, end)
        if final and tag >= 0 and not self.root and ">" not in text[tag:]:
            self.sound = False
            yield Reject(None, TRUNCATED, "the file ends inside a tag")
        return end

    def _record_end(self, text: str, token: re.Match[str] | None) -> int | None:
        depth = 0
        while token:
            at: int | None = token.end()
            if token[1] is None:
                at = self._section_end(text, token)
            elif token[1]:
                depth -= 1
            elif depth and not self.sound:  # after one unclosed record, a start tag inside another means the same
                return token.start()  # the parser will refuse it
            elif text[token.end() - 2] != "/":
                depth += 1
            if at is None or not depth:
                return at
            token = self.token.search(text, at)
        return None

    def _section_end(self, text: str, token: re.Match[str]) -> int | None:
        closer = _CLOSERS[token[0]]
        found = -1 if closer in self.missing else text.find(closer, token.end())
        if found < 0:
            self.missing.add(closer)
        return found + len(closer) if found >= 0 else None

    def _give_up(self, text: str, start: int, final: bool) -> Generator[Reject, None, int]:
        """Reject a record that does not close. Returns where to go on."""
        self.sound = False
        following = next((token.start() for token in self.token.finditer(text, start + 1) if token[1] == ""), None)
        complete = final and self.root and self.root_end.search(text, start)
        if final and self.missing and self.root and not complete:
            following = None  # the file was cut inside CDATA or a comment, where a tag is only text
        size = (following or len(text)) - start
        self.root_closed = final and not following  # it is, or one reject says it
        if following or complete:
            yield Reject(None, "malformed XML", "the record is never closed", unread=limits.unread(size))
        elif final:
            yield Reject(None, TRUNCATED, "the file ends inside this record")
        else:
            self.skipping = True
            yield too_large(None, size)
        return start + size

    def _between(self, text: str, start: int, end: int) -> Iterator[Reject]:
        self.root_closed = self.root_closed or bool(self.root_end.search(text, start, end))
        if not self.root and not self.skipping and _WORD.search(_TAG.sub("", text[start:end])):
            yield Reject(None, "text outside any record", unread=limits.unread(end - start))
            return
        for found in self.stray.finditer(text, start, end) if self.stray and not self.skipping else ():
            yield Reject(None, "text outside any record", f"<{found[1]}>; name its record's element with --record")
