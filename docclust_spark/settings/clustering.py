"""How to cluster."""

from dataclasses import dataclass
from typing import Literal

from docclust_spark.settings.option import option


@dataclass(frozen=True, kw_only=True)
class ClusteringSettings:
    """How to cluster."""

    k: int | Literal["auto"] = option("auto", "number of clusters, or auto", "N|auto", short="-k", ge=1)
    method: Literal["damped", "lloyd", "spherical", "medoids", "fuzzy"] = option("damped", "clustering method")
    seed: int = option(0, "seed of every random choice", "N", ge=0)
    iterations: int = option(20, "most passes over the whole corpus", "N", ge=1)
    start: Literal["spectral", "kmeans++", "random"] = option("spectral", "how the first centroids are chosen")
    metric: Literal["cosine", "euclidean", "jaccard"] = option("cosine", "distance for the medoids method")
    fuzzifier: float = option(1.02, "softness of the fuzzy method's memberships", "M", gt=1)
    lsa: int | None = option(None, "cluster in an LSA space of this many dimensions", "N", ge=1)
