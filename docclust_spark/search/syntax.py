"""Boolean queries as trees. NOT binds tightest, then AND, which a space also means, then OR."""

import re
from typing import NamedTuple

from docclust_spark.errors import UsageError

DEEPEST = 50
_TOKEN = re.compile(r'["“”„][^"“”]*["“”]|[()"“”„]|[^\s()"“”„]+')
_QUOTES = '"“”„'


class MalformedQueryError(UsageError):
    def __init__(self, reason: str) -> None:
        super().__init__(f'The query is malformed: {reason}. A valid one: (wing OR fin) AND "heat flow" NOT laminar')


class Leaf(NamedTuple):
    text: str
    quoted: bool


class Branch(NamedTuple):
    operator: str  # AND, OR or NOT
    operands: list["Leaf | Branch"]


def parse(query: str) -> Leaf | Branch:
    parser = _Parser(_TOKEN.findall(query))
    tree = parser.any_of(0)
    if parser.next:
        raise MalformedQueryError("a ) has no ( before it")
    return tree


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens[::-1]

    @property
    def next(self) -> str:
        return self._tokens[-1].upper() if self._tokens else ""

    def any_of(self, depth: int) -> Leaf | Branch:
        operands = [self._all_of(depth)]
        while self._accept("OR"):
            operands.append(self._all_of(depth))
        return Branch("OR", operands)

    def _all_of(self, depth: int) -> Leaf | Branch:
        operands = [self._operand(depth)]
        while self._accept("AND") or self.next not in ("", ")", "OR"):
            operands.append(self._operand(depth))
        return Branch("AND", operands)

    def _operand(self, depth: int) -> Leaf | Branch:
        if depth > DEEPEST:
            raise MalformedQueryError(f"it is nested more than {DEEPEST} deep")
        if self._accept("NOT"):
            return Branch("NOT", [self._operand(depth + 1)])
        if self._accept("("):
            inner = self.any_of(depth + 1)
            if not self._accept(")"):
                raise MalformedQueryError("a ( is never closed")
            return inner
        if self.next in ("", ")", "AND", "OR"):
            raise MalformedQueryError(f"a word is missing {f'before {self.next}' if self.next else 'at the end'}")
        token = self._tokens.pop()
        if token in _QUOTES:
            raise MalformedQueryError("a quotation mark is never closed")
        if token in ("&", "&&", "|", "||", "!") or re.match(r"[-!]\w", token):
            raise MalformedQueryError(f"{token[0]} is not an operator; use AND, OR or NOT, or put {token} in quotes")
        if token.endswith("*"):
            raise MalformedQueryError(f"{token} has a wildcard, and there are none; a word matches all its forms")
        return Leaf(token.strip(_QUOTES), token[0] in _QUOTES)

    def _accept(self, token: str) -> bool:
        if found := self.next == token:
            self._tokens.pop()
        return found
