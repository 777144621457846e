import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from docclust_spark.report.layout import choose_dots, lay_out


def themed(themes):
    """Documents of eight words, drawn from twenty for each theme."""
    words = 20 * themes[:, None] + np.random.default_rng(1).integers(20, size=(len(themes), 8))
    counts = sparse.csr_array((np.ones(words.size, np.float32), (np.arange(words.size) // 8, words.ravel())))
    return sparse.csr_array(normalize(counts))


def test_documents_lie_beside_their_like_even_within_one_cluster():
    themes = np.arange(300) % 6
    places = lay_out(themed(themes), themes // 2)
    neighbours = NearestNeighbors(n_neighbors=5).fit(places).kneighbors(return_distance=False)
    assert (themes[neighbours] == themes[:, None]).mean() > 0.95
    assert np.array_equal(places, lay_out(themed(themes), themes // 2))


@pytest.mark.parametrize("size", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("k", [1, 9])
def test_a_few_documents_get_places_on_the_map(size, k):
    places = lay_out(themed(np.zeros(size, int)), np.arange(size) % k)
    assert places.shape == (size, 2)
    assert ((places >= 0) & (places <= 1)).all()


def test_the_dots_are_bounded_and_show_the_smallest_cluster():
    clusters = np.array([-1] * 10 + [0] * 9000 + [5])
    assert np.bincount(clusters[choose_dots(clusters, 2)]).tolist() == [1999, 0, 0, 0, 0, 1]
