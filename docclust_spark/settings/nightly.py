"""Carrying a model forward."""

from dataclasses import dataclass

from docclust_spark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class NightlySettings:
    """Carrying a model forward."""

    previous: str | None = option(
        None, "start from this result, or from the last one in this folder that sorts before the output", "RESULT"
    )
    first_run: bool = option(False, "start afresh if --previous finds no result")
    refit_below: float = option(0.9, "have `assign` advise a refit when a batch's fit is below this", "FIT", ge=0, le=1)
