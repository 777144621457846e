"""Stop words for each language. Spark ships them for all but English, which has its own list here."""

from collections.abc import Iterable
from typing import Any

from pyspark import SparkContext

from docclust_spark.text.stems import STEMMED
from docclust_spark.text.stop_words import ENGLISH
from docclust_spark.text.tokens import split_words


def stop_lists(context: SparkContext, languages: Iterable[str]) -> dict[str, frozenset[str]]:
    jvm: Any = context._jvm  # importing pyspark.ml for this one call would cost half a second

    def stop_list(language: str) -> frozenset[str]:
        if language == "english" or language not in STEMMED:
            return frozenset() if language == "none" else ENGLISH
        words = jvm.org.apache.spark.ml.feature.StopWordsRemover.loadDefaultStopWords(language)
        return frozenset(split_words(jvm.org.apache.commons.lang3.ArrayUtils.toString(words)))  # one call

    return {language: stop_list(language) for language in languages}
