"""The report."""

from dataclasses import dataclass
from typing import Literal

from docclust_spark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    """The report."""

    date: str | None = option(None, "keep this date field, and chart cluster sizes over time", "FIELD")
    date_order: Literal["auto", "dmy", "mdy", "ymd"] = option(
        "auto", "order of day, month and year in dates such as 03/04/25, where the dates do not show it"
    )
