"""Bad input gets a clear exception or a warning."""

import numpy as np
import pandas as pd
import pytest

import dynpipe

TABLE = {"a": [1], "b": [2], "c": [3]}


@pytest.mark.parametrize(
    ("arguments", "options", "kind", "words"),
    [
        (([1, 2], [1]), {}, ValueError, "`source` has 2, `target` has 1"),
        ((["a", "NA"], ["b", "c"]), {}, ValueError, 'row 1: .*null="NA".*exact_names=True'),
        (([1, 2], [2, -1]), {}, ValueError, 'row 1: .*null="-1"'),
        (({"user": [1, 2], "film": [2, 3]},), {}, ValueError, "no_bipartite=True"),
        (([0.5], [2]), {}, TypeError, "whole numbers"),
        (([True], [False]), {}, TypeError, "whole numbers or all text"),
        (([1], ["1"]), {}, TypeError, "bipartite=True"),
        (([1, "a"], [1, 2]), {}, TypeError, "`source` is not a column"),
        (([2**70], [1]), {}, TypeError, "`source` is not a column"),
        (("ab", "cd"), {}, TypeError, "must be a column"),
        ((pd.DataFrame({"a": [1, "x"], "b": [1, 2]}),), {}, TypeError, "`a`"),
        (([1, 2],), {}, TypeError, "not a table"),
        ((pd.Series([1, 2]),), {}, TypeError, "not a table"),
        ((np.zeros((2, 9), int),), {}, ValueError, "2 or 3 columns"),
        (({"a": [1]},), {}, ValueError, "column"),
        ((TABLE,), {}, ValueError, r"columns=\(A, B\)"),
        ((TABLE,), {"columns": ("a", "z")}, ValueError, "z"),
        ((TABLE,), {"columns": "ab"}, TypeError, "pair"),
        ((TABLE,), {"columns": (0, -1)}, ValueError, "from 0"),
        (([1], [2]), {"where": "score"}, ValueError, "score"),
        (([1], [2]), {"wehre": "a>1"}, TypeError, "wehre"),
        (([1], [2]), {"workers": 0}, ValueError, "workers"),
        (([1], [2]), {"workers": 10**6}, ValueError, "workers"),
        (("absent.csv",), {}, FileNotFoundError, "absent.csv"),
    ],
)
def test_refusals(arguments, options, kind, words):
    with pytest.raises(kind, match=words):
        dynpipe.components(*arguments, **options)


@pytest.mark.parametrize("weight", [None, float("nan"), -float("inf"), "x"])
def test_a_weight_must_be_a_finite_number(weight):
    with pytest.raises(ValueError, match=r"row 0: .*weight"):
        dynpipe.forest([1], [2], [weight])


def test_the_row_of_a_late_fault_is_right():
    source = np.arange(300_000)
    source[234_567] = -1
    with pytest.raises(ValueError, match="row 234567:"):
        dynpipe.components(source, source)


@pytest.mark.parametrize(
    "column", [[1, None], pd.Series([1, None]), np.ma.array([1, 2], mask=[0, 1])]
)
def test_a_null_keeps_the_other_vertex(column):
    found = dynpipe.components(column, [2, 3])
    assert (found.count, found.vertices, found.missing_ends) == (2, 3, 1)


def test_the_keywords_of_a_refusal_help():
    table = {"user": [1, 2], "film": [2, -1]}
    assert dynpipe.components(table, bipartite=False, null="-1").vertices == 2
    assert dynpipe.components(table, no_bipartite=True, exact_names=True).vertices == 3


def test_warnings_point_at_the_caller():
    with pytest.warns(dynpipe.InputWarning, match="skipped") as caught:
        assert dynpipe.forest([1, 2], [2, 3], [1, None], skip_bad_lines=True).vertices == 2
    assert caught[0].filename == __file__


def test_a_table_per_vertex_must_be_asked_for():
    with pytest.raises(ValueError, match="per_vertex=True"):
        dynpipe.triangles([1], [2]).per_vertex()
