"""Every way to pass a graph gives the same answer, in the user's own ids and types."""

import gzip
import uuid
from decimal import Decimal

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dynpipe

SOURCE, TARGET = [1, 2, 7], [2, 3, 8]
LABELS = {1: 1, 2: 1, 3: 1, 7: 7, 8: 7}


def labels(found):
    table = found.labels()
    return dict(zip(table["vertex"].to_pylist(), table["component"].to_pylist(), strict=True))


COLUMNS = {
    "list": list,
    "numpy": np.array,
    "strided": lambda values: np.repeat(values, 2)[::2],
    "big-endian": lambda values: np.array(values, ">i4"),
    "arrow": pa.array,
    "sliced": lambda values: pa.array([None, *values])[1:],
    "chunked": lambda values: pa.chunked_array([values[:1], [], values[1:]], pa.int64()),
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
    "pandas": lambda values: pd.Series(values, index=[9, 4, 5]),
    "nullable": lambda values: pd.Series(values, dtype="Int16"),
    "polars": pl.Series,
    "duckdb": lambda values: duckdb.sql(f"select unnest({values})"),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_columns(kind):
    assert labels(dynpipe.components(COLUMNS[kind](SOURCE), np.array(TARGET))) == LABELS


def test_a_polars_frame_of_several_chunks_is_read_where_it_lies():
    whole = pl.DataFrame({"source": SOURCE, "target": TARGET})
    frame = pl.concat([whole[:1], whole[1:]], rechunk=False)
    frame = frame.with_columns(note=pl.Series([object()] * 3, dtype=pl.Object))
    chunks = frame.n_chunks("all")
    assert labels(dynpipe.components(frame)) == LABELS
    assert frame.n_chunks("all") == chunks
    assert chunks[0] == 2


@pytest.mark.parametrize(
    "make", [dict, pa.table, pa.record_batch, pd.DataFrame, pl.DataFrame, duckdb.from_arrow]
)
def test_tables_with_a_condition(make):
    columns = {"score": [0.9, 0.95, 1.0, 0.1], "b": [*TARGET, 1], "a": [*SOURCE, 8]}
    table = make(pa.table(columns) if make is duckdb.from_arrow else columns)
    assert labels(dynpipe.components(table, columns=("a", "b"), where="score>=0.9")) == LABELS
    assert dynpipe.components(table, columns=(2, 1)).count == 1


def test_a_slice_of_polars_text_gives_the_labels_of_the_same_lists():
    names = [f"{'v' * (1 + row % 20)}{row % 700}" for row in range(4000)]
    columns = names[:2000], names[2000:]
    expected = labels(dynpipe.components(*(column[5:] for column in columns)))
    assert labels(dynpipe.components(*(pl.Series(column)[5:] for column in columns))) == expected
    assert dynpipe.components(pl.Series(["a", None]), pl.Series(["b", "c"])).missing_ends == 1


def test_an_array_of_pairs():
    assert labels(dynpipe.components(np.array([SOURCE, TARGET]).T)) == LABELS


def test_pandas_index_and_unused_objects_are_ignored():
    frame = pd.DataFrame({"from": SOURCE, "to": TARGET, "x": [object()] * 3}, index=list("abc"))
    assert labels(dynpipe.components(frame)) == LABELS


def test_a_named_index_is_a_column():
    frame = pd.DataFrame({"source": SOURCE, "target": TARGET, "a": [5, 5, 5], "b": [6, 6, 6]})
    for index in ("source", ["source", "target"]):
        assert labels(dynpipe.components(frame.set_index(index))) == LABELS


def test_categories_and_time_zones_do_no_harm():
    frame = pd.DataFrame({"from": pd.Categorical(SOURCE), "to": TARGET})
    frame["at"] = pd.date_range("2031-05-06", periods=3, tz="Europe/Oslo")
    assert labels(dynpipe.components(frame)) == LABELS


def test_decimals_are_exact_and_may_be_ids():
    scores = pa.array(map(Decimal, ["0.8", "0.8", "0.79"]), pa.decimal128(38, 30))
    source = pa.array(map(Decimal, SOURCE), pa.decimal128(20, 0))
    table = pa.table({"source": source, "target": TARGET, "score": scores})
    assert labels(dynpipe.components(table, where="score>=0.8")) == {**LABELS, 8: 8}


def test_uuids_are_ids():
    ids = [uuid.UUID(int=2**100 * it) for it in (1, 2)]
    ends = [pa.array([it.bytes], pa.binary(16)) for it in ids]
    assert labels(dynpipe.components(*ends)) == {str(it): str(ids[0]) for it in ids}


def test_an_array_of_floats_holds_ends_and_weights():
    edges = np.array([[1, 2, 0.5], [2, 3, 2], [3, 1, np.inf]])
    found = dynpipe.forest(edges)
    assert (found.weight, found.edges()["source"].to_pylist()) == (2.5, [1, 2])


@pytest.mark.filterwarnings("ignore:Using cached graph")
def test_the_backend_sees_a_view_change_and_leaves_single_nodes_to_networkx():
    graph = nx.path_graph(4)
    view = graph.subgraph([0, 1, 2])
    assert nx.triangles(view, 0, backend="dynpipe") == 0
    graph.add_edge(0, 2)
    assert nx.triangles(view, 0, backend="dynpipe") == 1
    should_run = dynpipe._networkx.Backend.should_run
    assert should_run("clustering", (graph,), {}) is True
    assert "some nodes" in should_run("clustering", (graph, 0), {})


def test_paths(tmp_path):
    (tmp_path / "a.txt").write_text("1 2\n")
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(b"2 3\n7 8\n"))
    assert labels(dynpipe.components(tmp_path)) == LABELS
    assert labels(dynpipe.components([str(tmp_path / "a.txt"), tmp_path / "b.txt.gz"])) == LABELS
    pq.write_table(pa.table({"src": SOURCE, "dst": TARGET}), tmp_path / "c.parquet")
    assert labels(dynpipe.components(tmp_path / "c.parquet")) == LABELS


def test_names_of_a_file_that_are_not_utf8_stay_bytes(tmp_path):
    (tmp_path / "latin.txt").write_bytes(b"1 Bod\xf8\n")
    assert labels(dynpipe.components(tmp_path / "latin.txt")) == {b"1": b"1", b"Bod\xf8": b"1"}


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_integers_keep_their_type_at_its_extremes(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    found = dynpipe.components(np.array([low, 5], dtype), np.array([high, 5], dtype))
    assert found.labels().schema.types == [pa.from_numpy_dtype(np.dtype(dtype))] * 2
    assert labels(found).keys() == {low, high, 5}
    assert labels(found)[low] == labels(found)[high] != 5


def test_ids_that_no_one_integer_type_holds():
    found = dynpipe.components(np.array([-1]), np.array([2**64 - 1], "u8"), exact_names=True)
    assert labels(found).keys() == {-1, 2**64 - 1}


@pytest.mark.parametrize("id_type", [pa.string(), pa.large_string(), pa.string_view()])
@pytest.mark.parametrize("names", [["7", "8", "9"], ["007", "7", " é,\n" * 9]])
def test_text_keeps_its_type_and_spelling(id_type, names):
    ends = pa.array(names[:2], id_type), pa.array(names[2:] * 2, id_type)
    found = dynpipe.components(*ends, exact_names=True)
    assert found.labels().schema.types == [id_type] * 2
    assert sorted(labels(found)) == sorted(names)


def test_categories_of_different_orders():
    source, target = pd.Categorical(["a", "c"]), pl.Series(["c", "d"], dtype=pl.Categorical)
    assert labels(dynpipe.components(pd.Series(source), target)) == dict.fromkeys("acd", "a")


def test_sides_of_a_bipartite_graph():
    found = dynpipe.components([1, 2], ["1", "x"], bipartite=True)
    assert (found.count, found.vertices) == (2, 4)
    rows = {(row["vertex"], row["vertex_side"]) for row in found.labels().to_pylist()}
    assert rows == {("1", "source"), ("2", "source"), ("1", "target"), ("x", "target")}


def test_a_vertex_named_by_two_columns():
    table = {"t": [1, 1], "id": [5, 6], "u": [2, 2], "other": [5, 5]}
    assert labels(dynpipe.components(table, columns=("t+id", "u+other")))["2+5"] == "1+5"


@pytest.mark.parametrize("empty", [[], np.array([]), np.array([], "i4")])
def test_an_empty_graph(empty):
    assert dynpipe.components(empty, empty).labels().num_rows == 0
    assert dynpipe.triangles(empty, empty, per_vertex=True).per_vertex().num_rows == 0
    assert dynpipe.forest(empty, empty, empty).edges().num_rows == 0


def test_integer_columns_are_not_copied():
    source = np.arange(100_000)
    seen = dynpipe._input.request(source, source, {}).data["source"].chunk(0).buffers()[1]
    assert seen.address == source.ctypes.data
