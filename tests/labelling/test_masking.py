import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docclust_spark.labelling.masking import mask


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to ann.o'neil+x@mail.example.org.", "Write to [e-mail]."),
        ("<jörg@büro.example>", "<[e-mail]>"),
        ("連絡はtaro@example.jpまで", "連絡は[e-mail]まで"),
        ("cut at ann.lee@exa", "cut at [e-mail]"),
        ("cut at ann.lee@", "cut at [e-mail]"),
        ("card 4111 1111 1111 1111, thanks", "card [number], thanks"),
        ("call +1 (555) 010-4477 now", "call [number] now"),
        ("stop?email=ann.lee%40example.com", "stop?[e-mail]"),
        ("jose\u0301@example.com", "[e-mail]"),
        ("０９０－１２３４－５６７８", "[number]"),
        ("order ORD-8841207", "order ORD-[number]"),
    ],
)
def test_addresses_and_long_numbers_are_hidden(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "on 2024-03-15 10:30",
        "15.03.2024",
        "2025-03",
        "March 14 2025",
        "4 Mar 2025 10:15",
        "03/04/25",
        "the 1992-1993 season",
        "$1,250,000",
        "error 404",
        "3 @ $5",
        "@ann",
    ],
)
def test_dates_prices_and_short_numbers_stay(text):
    assert mask(text) == text


@given(st.lists(st.sampled_from(["a", "@", ".", " ", "-", "123", "2024", "(", "b@c.de"])).map("".join))
def test_nothing_to_hide_is_left(text):
    assert not re.search(r"\d{6}|\w@\w+\.\w", mask(text))
