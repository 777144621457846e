import pyarrow as pa
import pytest

from docclust_spark.editing.plan import EditPlan
from docclust_spark.errors import UsageError

CLUSTERS = pa.table(
    {
        "cluster": [0, 2, 4, 7],
        "label": ["parcel", "Refunds", "tax", "Login"],
        "name": [None, ["Money", "Refunds"], None, ["Login"]],
    }
)


def plan(split=(), merge=(), rename=None):
    return EditPlan.of(CLUSTERS, 9, split, merge, rename or {})


def test_a_split_keeps_the_name_and_adds_an_unused_id_in_the_same_category():
    edit = plan(split=[2])
    assert (edit.ids.tolist(), edit.halves, edit.changed) == ([0, 2, 4, 7, 9], [(1, 4)], [1, 4])
    assert edit.names == {1: ("Money", "Refunds"), 3: ("Login",), 4: ("Money", "")}


def test_a_merge_takes_the_first_id_and_the_first_given_name():
    edit = plan(merge=[[4, 7]])
    assert (edit.ids.tolist(), edit.sources) == ([0, 2, 4], [[0], [1], [2, 3]])
    assert edit.names[2] == ("Login",) and edit.kept_labels == {0: "parcel"}


def test_a_new_name_stays_in_its_category_and_frees_an_equal_label():
    edit = plan(rename={2: "Tax"})
    assert edit.names[1] == ("Money", "Tax") and 2 not in edit.kept_labels and not edit.changed


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({}, "Nothing to do"),
        ({"split": [3]}, "no cluster 3"),
        ({"merge": [[4]]}, "two or more"),
        ({"merge": [[4, 4]]}, "listed twice"),
        ({"split": [4], "merge": [[0, 4]]}, "listed twice"),
        ({"merge": [[0, 4]], "rename": {0: "A", 4: "B"}}, "two names"),
        ({"rename": {0: ""}}, "not empty"),
        ({"rename": {0: "a\x1b[2J"}}, "one line"),
        ({"rename": {0: "Login"}}, "both be named"),
    ],
)
def test_an_impossible_edit_is_refused(edits, cause):
    with pytest.raises(UsageError, match=cause):
        plan(**edits)
