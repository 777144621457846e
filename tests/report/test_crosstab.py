from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from docclust_spark.report.crosstab import Crosstab, by_cluster

ROWS = st.lists(st.tuples(st.integers(-1, 3), st.sampled_from([None, "", "a", "b", "é", "d", "e"])), max_size=30)


def crosstab(rows):
    values = pa.chunked_array([[value for _, value in rows]], pa.string())
    return Crosstab.of(np.array([cluster for cluster, _ in rows], np.int32), values, limit=4)


@given(ROWS, ROWS)
def test_blocks_add_up_to_a_plain_count_until_there_are_too_many_values(first, second):
    expected = Counter((cluster, value or "") for cluster, value in first + second)
    values = sorted({value for _, value in expected})
    cells = (crosstab(first) + crosstab(second)).cells
    if len(values) > 4:
        assert cells is None
    else:
        counts = by_cluster(cells, {value: i for i, value in enumerate(values)}, len(values))
        assert counts == {cluster: [expected[cluster, value] for value in values] for cluster, _ in expected}
