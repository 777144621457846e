"""The report."""

from dataclasses import dataclass

from docclust_spark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    """The report."""

    date: str | None = option(None, "keep this date field, and chart cluster sizes over time", "FIELD")
    date_format: str | None = option(
        None, "how dates such as 03/04/25 are spelt: dmy, mdy, ymd, or a strptime pattern", "SPELLING"
    )
