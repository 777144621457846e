import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from docclust_spark.clustering.corpus import LocalCorpus, Vectors
from docclust_spark.clustering.fit import cluster_vectors, fit, fit_from
from docclust_spark.clustering.merging import split_and_merge
from docclust_spark.clustering.refining import refine
from docclust_spark.clustering.sums import GRID, Totals, unit_rows
from docclust_spark.errors import DocclustError
from docclust_spark.settings.clustering import ClusteringSettings


def fitted(vectors, seeds=None, **settings):
    """The fit, and each document's cluster under it."""
    result = fit(LocalCorpus(vectors), vectors, ClusteringSettings(**settings), seeds)
    return result, result.centroids.nearest(vectors.matrix).cluster


def seed_rows(words, *seeds):
    return csr_matrix([[float(word in seed.split()) for word in words] for seed in seeds])


@pytest.mark.parametrize("start", ["spectral", "kmeans++", "random"])
def test_every_start_finds_uneven_themes_and_numbers_them_by_size(themed, vectorize, start):
    texts, themes = themed([120, 80, 50, 30, 20])
    _, clusters = fitted(vectorize(texts)[0], k=5, start=start)
    np.testing.assert_array_equal(clusters, themes)


@pytest.mark.parametrize("k", [7, "auto"])
def test_the_result_does_not_depend_on_blocks_order_or_threads(themed, vectorize, k):
    vectors, _ = vectorize(themed([150] * 5, noise=0.7, own=60)[0])
    shuffled = vectors[np.random.default_rng(0).permutation(len(vectors))]
    layouts = [vectors], [shuffled[:0], shuffled[:1], shuffled[1:400], shuffled[400:]]
    fits = []
    for threads, blocks in enumerate(layouts, 1):
        with threadpool_limits(threads):
            fits.append(fit(LocalCorpus(blocks), vectors[:300], ClusteringSettings(k=k)))
    one, other = fits
    assert len(one.history) > 1
    assert one.centroids.to_tables() == other.centroids.to_tables()
    assert [record["score"] for record in one.history] == [record["score"] for record in other.history]


def test_documents_outside_the_sample_are_counted_and_passes_are_capped(themed, vectorize):
    texts, themes = themed([300, 200, 100])
    vectors, seen = vectorize(texts)[0], []
    result = fit(LocalCorpus(vectors), vectors[:60], ClusteringSettings(k=3, iterations=1), on_iteration=seen.append)
    assert result.sizes.tolist() == [300, 200, 100]
    assert (result.sums != Totals.of(vectors.matrix, themes, 3).sums).nnz == 0
    assert seen == result.history and len(seen) == 1


def test_fitting_from_centroids_keeps_their_order(themed, vectorize):
    vectors, _ = vectorize(themed([50, 30, 20])[0])
    start = fitted(vectors, k=3)[0].centroids.take(np.array([2, 0, 1]))
    assert fit_from(LocalCorpus(vectors), vectors, start, ClusteringSettings(k=3)).sizes.tolist() == [20, 50, 30]


def test_split_and_merge_leaves_a_local_optimum(themed, vectorize):
    texts, themes = themed([60] * 4)
    vectors, _ = vectorize(texts)
    stuck = refine(vectors, np.where(themes == 3, 2 + np.arange(240) % 2, np.maximum(themes - 1, 0)), 20)
    assert stuck.k == 4 and adjusted_rand_score(themes, stuck.clusters) < 0.7

    freed = split_and_merge(stuck, 1, np.random.default_rng(0))

    assert adjusted_rand_score(themes, freed.clusters) == 1 and freed.score > stuck.score


@pytest.mark.parametrize("seed", range(3))
def test_odd_texts_take_no_cluster_from_short_tickets(themed, vectorize, seed):
    tickets, themes = themed([20] * 3, words=5, noise=0, seed=seed)
    odd = [" ".join(f"odd{text}w{word}x" for word in range(200)) for text in range(3)]
    result, clusters = fitted(vectorize(odd + tickets, min_df=1)[0], k=3, seed=seed)
    assert clusters[:3].tolist() == [-1] * 3
    assert adjusted_rand_score(themes, clusters[3:]) == 1
    assert result.warnings == []


def test_a_cluster_that_holds_nearly_everything_is_warned_of(themed, vectorize):
    texts = ["parcel delayed again"] * 95 + themed([5], noise=0, own=6)[0]
    result, _ = fitted(vectorize(texts, max_df=1)[0], k=2)
    assert result.sizes.tolist() == [95, 5]
    assert "one cluster holds 95%" in result.warnings[0]


def test_many_documents_with_one_vector_leave_the_other_clusters_to_the_themes(themed, vectorize):
    tickets, themes = themed([10] * 3, noise=0, own=10)
    vectors, _ = vectorize(tickets + [f"away from office until day {day}" for day in range(200)], max_df=1)
    assert adjusted_rand_score(np.append(themes, [3] * 200), fitted(vectors, k=4)[1]) == 1
    assert len(fitted(vectors, k=12)[0].sizes) == 12


def test_fewer_documents_than_clusters(vectorize):
    two, _ = vectorize(["printer jams paper", "invoice charged twice"])
    result, clusters = fitted(two, k=5)
    assert sorted(clusters) == [0, 1] and "5 clusters were asked for" in result.warnings[0]
    assert sorted(fitted(two)[1]) == [0, 1]
    assert fitted(two, k=1)[1].tolist() == [0, 0]
    assert fitted(two[:1])[1].tolist() == [0]
    with pytest.raises(DocclustError, match="nothing to cluster"):
        fitted(two[:0])


def test_hundreds_of_clusters_of_a_few_documents_are_all_filled():
    rng = np.random.default_rng(0)
    cells = (np.repeat(np.arange(2000), 100), rng.integers(100_000, size=200_000))
    matrix = unit_rows(csr_matrix((np.ones(200_000), cells), shape=(2000, 100_000)))
    assert np.unique(cluster_vectors(matrix, 500)).tolist() == list(range(500))


@pytest.mark.parametrize("seed", range(5))
def test_automatic_k_finds_four_themes_in_forty_documents(themed, vectorize, seed):
    texts, themes = themed([10] * 4, own=12, noise=0.1, seed=seed)
    result, clusters = fitted(vectorize(texts)[0], seed=seed)
    assert adjusted_rand_score(themes, clusters) == 1
    assert [candidate["k"] for candidate in result.candidates if candidate["chosen"]] == [4]


@pytest.mark.parametrize("sizes", [[60] * 2, [15] * 5, [90, 60, 40, 30, 30, 20], [25] * 60])
def test_automatic_k_finds_few_uneven_or_many_themes(themed, vectorize, sizes):
    texts, themes = themed(sizes, words=12)
    assert adjusted_rand_score(themes, fitted(vectorize(texts)[0])[1]) == 1


@pytest.mark.parametrize("k", [4, "auto"])
def test_seeds_of_a_word_or_two_keep_their_themes_and_the_rest_are_discovered(themed, vectorize, k):
    texts, themes = themed([70, 60, 50, 40])
    vectors, words = vectorize(texts)
    result, clusters = fitted(vectors, seed_rows(words, "t3w0x", "unknown", "t1w0x t1w1x"), k=k)
    assert result.origins.tolist() == [0, 2, -1, -1]
    np.testing.assert_array_equal(clusters, np.array([2, 1, 3, 0])[themes])


def test_a_seed_may_span_themes_and_k_is_at_least_the_number_of_seeds(themed, vectorize):
    texts, themes = themed([50] * 3)
    vectors, words = vectorize(texts)
    seeds = seed_rows(words, "t0w0x t0w1x t2w0x t2w1x", "t1w0x")
    for k in 1, 2, "auto":
        np.testing.assert_array_equal(fitted(vectors, seeds, k=k)[1], themes == 1)


@given(
    st.lists(st.sets(st.integers(0, 11), min_size=1, max_size=5), min_size=1, max_size=25),
    st.sampled_from(["auto", 1, 2, 3, 8, 30]),
    st.lists(st.sets(st.integers(0, 11), max_size=2), max_size=3),
    st.sampled_from(["spectral", "kmeans++", "random"]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_tiny_corpus_gives_a_consistent_fit(documents, k, seeds, start):
    def rows(sets):
        return csr_matrix(np.array([[term in terms for term in range(12)] for terms in sets], float).reshape(-1, 12))

    matrix = unit_rows(rows(documents))
    matrix.data = np.ceil(matrix.data * GRID) / GRID
    result, clusters = fitted(
        Vectors(matrix, np.arange(len(documents), dtype=np.uint64)), rows(seeds), k=k, start=start
    )

    found = len(result.sizes)
    assert found == result.centroids.k == result.sums.shape[0] == len(result.origins)
    assert result.sizes.min() > 0 and result.sizes.sum() <= len(documents)
    assert np.isfinite(result.centroids.rows.data).all()
    assert set(clusters) - {-1} == set(range(found))
    if k != "auto":
        assert found <= max(k, len(seeds))
        assert found >= k or "asked for" in result.warnings[0]
