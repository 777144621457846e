import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docclust_spark.text.hashes import fingerprints
from docclust_spark.text.tokens import split_words, tokenize


def batch_words(texts):
    tokens = tokenize(pa.array(texts, pa.string()))
    words = tokens.words.to_pylist()
    return [[words[i] for i in tokens.ids[a:b]] for a, b in zip(tokens.offsets, tokens.offsets[1:], strict=False)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Café " + unicodedata.normalize("NFD", "café"), ["café", "café"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("東京でiPhoneを買った", ["東京", "京で", "iphone", "を買", "買っ", "った"]),
        ("猫", ["猫"]),
        ("สวัสดี", ["สวั", "วัส", "สดี"]),
        ("Don’t touch NASA's 'rocket'", ["don't", "touch", "nasa", "rocket"]),
        ("l'école d'Été", ["l", "école", "d", "été"]),
        ("C++, C# and e-mail_list", ["c++", "c#", "and", "e", "mail", "list"]),
        ("Ask <a.b@example.org>.", ["ask", "a.b@example.org"]),
        ("ERR-404 in 3.14.", ["err", "404", "in", "3.14"]),
        ("ﬁne soft\u00adware\u00a0ＡＢＣ Acme™", ["fine", "software", "abc", "acme"]),
        ("İSTANBUL Привет", ["istanbul", "привет"]),
        ("x" * 200 + " end", ["end"]),
    ],
)
def test_words(text, words):
    assert split_words(text) == words
    assert batch_words([text, None, ""]) == [words, [], []]


PIECES = [*"aZs c+#1.'’-_@,\n\té\u0301\u00a0\u200b\u00adΣ東京でส\u0e31न\u094d", "l'a", "x@y.zz", "'s"]


@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=8), max_size=4))
def test_the_batch_path_equals_the_plain_one(texts):
    assert batch_words(texts) == [split_words(text) for text in texts]


def test_slices_and_chunks_are_read_like_whole_arrays():
    texts = pa.array(["one", "two three", None, "four"])
    tokens = tokenize(pa.chunked_array([texts[1:3], texts[3:]]))
    assert tokens.words.take(tokens.ids).to_pylist() == ["two", "three", "four"]
    assert tokens.offsets.tolist() == [0, 2, 2, 3]


def test_copies_share_a_fingerprint_in_any_batch():
    first = fingerprints(tokenize(pa.array(["Order 12 is late.", "Order 13 is late."])))
    second = fingerprints(tokenize(pa.array(["other words", "order 12\r\nis late"])))
    assert first[0] == second[1] != first[1]
