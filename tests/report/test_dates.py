from collections import Counter
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from docclust_spark.report.crosstab import Crosstab
from docclust_spark.report.dates import MOST_SPELLINGS, day_spellings, read_days
from docclust_spark.report.timeline import MOST_PERIODS, timeline


def days(values, order="auto"):
    spellings = day_spellings(pa.chunked_array([values])).to_pylist()
    return list(map(read_days(Counter(spellings), order).days.get, spellings))


def chart(values, order="auto", clusters=None):
    clusters = np.zeros(len(values), int) if clusters is None else np.array(clusters)
    crosstab = Crosstab.of(clusters, day_spellings(pa.chunked_array([values])), MOST_SPELLINGS)
    return timeline("sent", crosstab.cells, order)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-05",
        " 2024/3/5 ",
        "20240305",
        "2024年3月5日",
        "2024-03-05T23:59:01.123456-08:00",
        "2024-03-05 00:10:00Z",
        "2024-03-05T09:00+01:00[Europe/Paris]",
        "20240305T235901Z",
        "20240305235901",
        "Tue, 5 Mar 2024 23:30:00 -0800 (PST)",
        "5 Mar 24 01:02:03 GMT",
        "Tue Mar  5 10:00:00 CET 2024",
        "Tue Mar 05 10:00:00 +0000 2024",
        " 5-MAR-2024 15:01:01.79",
        "05-Mar-24",
        "05/Mar/2024:13:55:36 -0700",
        "March 5th, 2024 at 4:15 p.m.",
        "Tuesday, March 5, 2024 4:15 PM",
        "1709640000",
        1709640000,
        1709640000123,
        1709640000.5,
        20240305,
        date(2024, 3, 5),
        datetime(2024, 3, 5, 23, 59, tzinfo=UTC),
    ],
)
def test_a_date_is_the_day_written_however_it_is_spelt(value):
    assert days([value]) == [date(2024, 3, 5)]


@pytest.mark.parametrize("value", ["soon", "March 5", "12:30", "17", "3/4", "31/31/2024", "2024-02-30", "9999-12-31"])
def test_what_is_no_whole_date_is_not_read(value):
    assert days([value]) == [None]


@given(
    st.lists(st.dates(date(1975, 1, 1), date(2060, 1, 1)), min_size=1, max_size=8),
    st.sampled_from(
        [("dmy", "%d/%m/%Y"), ("dmy", "%d.%m.%y %H:%M"), ("mdy", "%m/%d/%Y %I:%M %p"), ("mdy", "%m-%d-%y")]
    ),
)
def test_numeric_dates_are_read_right_or_not_at_all(truth, spelling):
    order, pattern = spelling
    values = [day.strftime(pattern) for day in truth]
    assert days(values, order) == truth
    shows_order = any(day.day > 12 for day in truth) or all(day.day == day.month for day in truth)
    assert days(values) == (truth if shows_order else [None] * len(truth))


def test_an_ambiguous_spelling_gets_a_warning_instead_of_a_guess():
    values = ["03/04/2024", "05/06/2024"]
    data, [warning] = chart(values)
    assert data is None
    assert "03/04/2024" in warning and "--date-order" in warning
    data, warnings = chart(values, "mdy")
    assert (data["starts"][0], data["order"], warnings) == ("2024-03-04", "month/day/year", [])


def test_dates_in_both_orders_are_ambiguous():
    assert days(["25/03/2024", "03/25/2024", "01/02/2024"]) == [None] * 3


def test_every_document_is_charted_or_accounted_for():
    values = ["2024-01-02"] * 300 + ["2024-01-04"] * 100 + ["1970-01-01", None, "", "n/a"]
    data, [warning] = chart(values, clusters=[0, 7] * 202)
    assert data["starts"] == ["2024-01-02", "2024-01-03", "2024-01-04"]
    assert data["counts"] == {0: [150, 0, 50], 7: [150, 0, 50]}
    assert (data["strays"], data["blank"]) == (1, 2)
    assert "'n/a'" in warning


@pytest.mark.parametrize(("step", "period"), [(0.01, "day"), (0.2, "week"), (1, "month"), (10, "year")])
def test_the_period_suits_the_span(step, period):
    data, _ = chart([date(1950, 1, 5) + timedelta(step * n) for n in range(2000)])
    assert data["period"] == period
    assert len(data["starts"]) <= MOST_PERIODS
    assert sum(data["counts"][0]) == 2000


def test_years_are_not_charted_by_month():
    assert chart([2019, 2021] * 500)[0]["starts"] == ["2019-01-01", "2020-01-01", "2021-01-01"]


@pytest.mark.parametrize("values", [[["a"]], [None], [True], [b"\xff"], [float("nan")]])
def test_a_field_without_dates_gets_a_warning(values):
    data, [warning] = chart(values)
    assert data is None and "sent" in warning


def test_a_short_year_beside_a_month_name_follows_the_order():
    assert days(["25-Mar-04", "4-MAR-72"]) == [date(2004, 3, 25), date(1972, 3, 4)]
    assert days(["25-Mar-04"], "ymd") == [date(2025, 3, 4)]
