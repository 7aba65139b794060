"""Seeded random graphs, against NetworkX and brute force."""

import itertools
import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import dynpipe


def random_edges(seed):
    rng = random.Random(seed)
    name = rng.choice([int, lambda n: n - 5, lambda n: n << 40, "v{}".format])
    count = rng.randint(1, 60)
    source, target = ([name(rng.randrange(20)) for _ in range(count)] for _ in range(2))
    return source, target, [rng.randint(-3, 3) for _ in range(count)]


@pytest.mark.parametrize("seed", range(20))
def test_jobs(seed):
    source, target, weight = random_edges(seed)
    multigraph = nx.MultiGraph()
    multigraph.add_weighted_edges_from(zip(source, target, weight, strict=True))
    graph = nx.Graph(multigraph)

    groups = dynpipe.components(source, target).labels().to_pandas().groupby("component")["vertex"]
    expected = set(map(frozenset, nx.connected_components(graph)))
    assert {frozenset(group) for _, group in groups} == expected

    found = dynpipe.triangles(source, target, per_vertex=True)
    rows = found.per_vertex().to_pylist()
    assert {row["vertex"]: row["triangles"] for row in rows} == nx.triangles(graph)
    assert found.average_clustering == pytest.approx(nx.average_clustering(graph))

    for maximum, tree in [(False, nx.minimum_spanning_tree), (True, nx.maximum_spanning_tree)]:
        forest = dynpipe.forest(source, target, weight, maximum=maximum)
        assert forest.weight == tree(multigraph).size("weight")
        assert all(graph.has_edge(e["source"], e["target"]) for e in forest.edges().to_pylist())


def test_a_graph_of_many_blocks():
    source, target = np.random.default_rng(1).integers(300_000, size=(2, 200_000))
    matrix = sparse.coo_array((np.ones(len(source)), (source, target)), shape=(300_000,) * 2)
    absent = 300_000 - len(np.union1d(source, target))
    expected = sparse.csgraph.connected_components(matrix, directed=False)[0] - absent
    for name in (lambda ids: ids, lambda ids: ids << 33, lambda ids: np.char.mod("n%d", ids)):
        assert dynpipe.components(name(source), name(target), workers=3).count == expected


def test_bitriangles_of_a_complete_graph():
    source, target = zip(*itertools.product(range(5), range(4)), strict=True)
    assert dynpipe.bitriangles(source, target).count == 10 * 4 * 6


@pytest.mark.parametrize("job", ["triangles", "components", "forest"])
@pytest.mark.parametrize("seed", range(4))
def test_live_counts(job, seed):
    rng = random.Random(seed)
    graph, live, rows, expected = nx.Graph(), dynpipe.LiveGraph(job), [], []
    for _ in range(150):
        (a, b), weight = rng.sample(range(10), 2), rng.randint(-3, 9)
        if graph.has_edge(a, b):
            graph.remove_edge(a, b)
            graph.remove_nodes_from(list(nx.isolates(graph)))
            live.delete(a, b)
        else:
            graph.add_edge(a, b, weight=weight)
            live.insert(a, b, weight)
        rows.append(("add" if graph.has_edge(a, b) else "remove", a, b, weight))
        triangles = sum(nx.triangles(graph).values()) // 3
        expected.append(triangles if job == "triangles" else nx.number_connected_components(graph))
        assert live.report().count == expected[-1]
    table = dict(zip(["op", "source", "target", "weight"], zip(*rows, strict=True), strict=True))
    reports = dynpipe.watch(job, table, every=1)
    assert reports["count"].to_pylist() == expected
    if job == "forest":
        weight = nx.minimum_spanning_tree(graph).size("weight")
        assert live.report().weight == reports["weight"][-1].as_py() == weight


def test_a_window_of_time():
    day, start = timedelta(days=1), datetime(2020, 1, 1, 12, tzinfo=UTC)
    times = [start, start + day, start + 3 * day]
    reports = dynpipe.watch(
        "components", [1, 3, 5], [2, 4, 6], time=times, every=day, window=2 * day
    )
    assert reports["count"].to_pylist() == [1, 2, 1, 1]
    assert reports["time"][0].as_py() == datetime(2020, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize("seed", range(10))
def test_the_backend_answers_as_networkx_does(seed):
    source, target, weight = random_edges(seed)
    graph = nx.empty_graph([("alone",)])
    graph.add_weighted_edges_from(zip(source, target, map(Fraction, weight), strict=True))
    for function in (nx.triangles, nx.clustering, nx.transitivity, nx.average_clustering):
        assert function(graph.copy(), backend="dynpipe") == function(graph)
    for function in (nx.connected_components, nx.minimum_spanning_edges, nx.maximum_spanning_edges):
        assert list(function(graph.copy(), backend="dynpipe")) == list(function(graph))


@pytest.mark.parametrize(
    ("function", "graph", "options"),
    [
        (nx.clustering, nx.DiGraph, {}),
        (nx.clustering, nx.Graph, {"weight": "weight"}),
        (nx.minimum_spanning_tree, nx.MultiGraph, {}),
        (nx.minimum_spanning_tree, nx.Graph, {"algorithm": "prim"}),
        (nx.pagerank, nx.Graph, {}),
    ],
)
def test_the_backend_declines(function, graph, options):
    with pytest.raises(NotImplementedError):
        function(graph([(1, 2)]), backend="dynpipe", **options)


def test_triangles_beyond_their_memory_go_to_disk(tmp_path):
    ends = np.random.default_rng(1).integers(2000, size=(2, 300_000))
    ample = dynpipe.triangles(*ends, per_vertex=True)
    tight = dynpipe.triangles(*ends, per_vertex=True, host_memory=200_000, temp_dir=tmp_path)
    assert tight.count == ample.count > 0
    assert tight.per_vertex() == ample.per_vertex()
    with pytest.raises(OSError, match="temp_dir"):
        dynpipe.triangles(*ends, host_memory=200_000, temp_dir=tmp_path / "absent")
