"""MediaWiki's markup to the words that a reader of the page sees."""

import re
from collections.abc import Iterator

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

# These hold no prose, and are most of the parser's work.
_CITATIONS = re.compile(r"<ref(?:\s[^<>]*)?/>|<ref(?:\s[^<>]*)?>(?:[^<]|<(?!/?ref))*+</ref>")
_INNERMOST_TEMPLATE = re.compile(r"\{\{[^{}]*+\}\}")
_UNSEEN = ("ref", "references", "math", "gallery", "timeline", "imagemap", "score", "graph", "templatestyles", "chem")
_INLINE = ("b", "i", "u", "s", "sub", "sup", "span", "small", "big", "nowiki", "code", "abbr", "em", "strong", "font")
_PICTURE = re.compile(r"\.(?:jpe?g|png|svg|gif|tiff?|og[gva]|webm|webp|pdf)\s*$", re.I)
_FILING = re.compile(r"\s*(?:(?i:[ck]at[eé]gor\w+|file|image|категория)|[a-z]{2,3}(?:-[a-z-]+)?):")
_LEFT_OVER = re.compile(r"'{2,5}|__[A-Z]+__|^\{\|.*|^\|[-}].*|\b\w+=\"[^\"\n]*\"", re.M)


def plain_text(markup: str) -> str:
    markup = _INNERMOST_TEMPLATE.sub(" ", _CITATIONS.sub("", markup))
    for opener, closer in (("[[", "]]"), ("{{", "}}")):
        if markup.count(opener) - markup.count(closer) > 8:  # the parser tries each way of closing them
            markup = markup.replace(opener, " ").replace(closer, " ")
    text = _LEFT_OVER.sub("", "".join(_words(mwparserfromhell.parse(markup, skip_style_tags=True))))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _words(code: Wikicode) -> Iterator[str]:
    for node in code.nodes:
        if isinstance(node, nodes.Text):
            yield node.value
        elif isinstance(node, nodes.Wikilink):
            target = str(node.title)
            if _PICTURE.search(target):  # of its options only the last, the caption, is prose
                caption = "".join(_words(node.text)).rpartition("|")[2] if node.text else ""
                yield f"\n{caption}\n" if " " in caption.strip() else ""
            elif not _FILING.match(target):
                yield from _words(node.text or node.title)
        elif isinstance(node, nodes.Tag):
            name = str(node.tag).lower()
            if name not in _UNSEEN:
                gap = "" if name in _INLINE else "\n"
                yield from (gap, *_words(node.contents), gap)
        elif isinstance(node, nodes.Heading | nodes.ExternalLink) and node.title:
            yield from _words(node.title)
        elif isinstance(node, nodes.Template):
            yield " "
        elif isinstance(node, nodes.HTMLEntity):
            yield node.normalize()
