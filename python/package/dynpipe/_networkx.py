"""The NetworkX backend. Each function has the arguments and the results of its namesake."""

import math
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import networkx as nx
import pyarrow as pa

from . import _jobs


class Graph:
    """A NetworkX graph whose nodes are numbered in their order, from 0."""

    __networkx_backend__ = "dynpipe"

    def __init__(self, original: nx.Graph) -> None:
        self.original = original
        self.nodes: list[Hashable] = list(original)
        self.numbers = {node: number for number, node in enumerate(self.nodes)}

    def is_directed(self) -> bool:
        return bool(self.original.is_directed())

    def is_multigraph(self) -> bool:
        return bool(self.original.is_multigraph())

    @cached_property
    def edges(self) -> pa.Table:
        """Every edge, and a loop at each node so that those without an edge count."""
        # As lists, since the length of a filtered multigraph's neighbours counts hidden ones.
        neighbours = [list(others) for _, others in self.original.adjacency()]
        owners = (self.numbers[node] for node, _ in self.original.adjacency())
        sources = chain.from_iterable(map(repeat, owners, map(len, neighbours)))
        targets = map(self.numbers.__getitem__, chain.from_iterable(neighbours))
        loops = range(len(self.nodes))
        ends = [pa.array(list(chain(loops, end)), pa.uint32()) for end in (sources, targets)]
        return pa.table(ends, names=["source", "target"])

    @cached_property
    def labels(self) -> list[int]:
        """For each node, the first node of its component."""
        return list(_jobs.components(self.edges).labels()["component"].to_pylist())

    @cached_property
    def rows(self) -> list[tuple[int, int]]:
        """For each node, its triangles and its degree."""
        table = _jobs.triangles(self.edges, per_vertex=True).per_vertex()
        return list(zip(table["triangles"].to_pylist(), table["degree"].to_pylist(), strict=True))

    def triangles_and_degrees(self, nodes: Any) -> dict[Hashable, tuple[int, int]]:
        """For one node, several, or if None all."""
        return {node: self.rows[self.numbers[node]] for node in self.original.nbunch_iter(nodes)}

    def spanning_edges(
        self, weight: str, ignore_nan: bool, maximum: bool
    ) -> Iterator[tuple[Hashable, Hashable, dict[str, Any]]]:
        """The edges that NetworkX's Kruskal chooses, in its order."""
        edges = []
        for edge in self.original.edges(data=True):
            if not math.isnan(edge[2].get(weight, 1)):
                edges.append(edge)
            elif not ignore_nan:
                raise ValueError(f"NaN found as an edge weight. Edge {edge}")
        # An edge's rank stands for its weight. That keeps NetworkX's choice among equal weights,
        # and is exact for integers and fractions that a float cannot hold.
        edges.sort(key=lambda edge: edge[2].get(weight, 1), reverse=maximum)
        ends = [[self.numbers[edge[end]] for edge in edges] for end in (0, 1)]
        ranks = _jobs.forest(ends[0], ends[1], range(len(edges))).edges()["weight"].to_pylist()
        yield from (edges[int(rank)] for rank in ranks)

    def spanning_tree(self, weight: str, ignore_nan: bool, maximum: bool) -> nx.Graph:
        tree = self.original.__class__()
        tree.graph.update(self.original.graph)
        tree.add_nodes_from(self.original.nodes.items())
        tree.add_edges_from(self.spanning_edges(weight, ignore_nan, maximum))
        return tree


def _argument(args: Any, kwargs: Any, position: int, name: str, default: Any = None) -> Any:
    return args[position] if position < len(args) else kwargs.get(name, default)


def _clustering(triangles: int, degree: int) -> float:
    return 2 * triangles / (degree * (degree - 1)) if triangles else 0


class Backend:
    """What NetworkX dispatches to. It declines any function that is not here."""

    @staticmethod
    def convert_from_nx(graph: nx.Graph, *_args: Any, **_kwargs: Any) -> Graph:
        return Graph(graph)

    @staticmethod
    def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
        return result.original if isinstance(result, Graph) else result

    @staticmethod
    def can_run(name: str, args: Any, kwargs: Any) -> bool | str:
        """True, or the reason why not."""
        graph = _argument(args, kwargs, 0, "G")
        # NetworkX asks this before each call, and keeps a view's cache when its graph changes.
        if hasattr(graph, "_graph"):
            graph.__networkx_cache__.clear()
        if graph.is_directed():
            return "the graph is directed"
        if graph.is_multigraph() and "connected" not in name:
            return "the graph is a multigraph"
        if "clustering" in name and _argument(args, kwargs, 2, "weight") is not None:
            return "the clustering is weighted"
        position = 1 if name.endswith("_edges") else 2
        algorithm = _argument(args, kwargs, position, "algorithm", "kruskal")
        if "spanning" in name and algorithm != "kruskal":
            return "the algorithm is not Kruskal's"
        return True

    @staticmethod
    def should_run(name: str, args: Any, kwargs: Any) -> bool | str:
        """True, or why NetworkX itself is faster."""
        is_local = name in ("triangles", "clustering", "average_clustering")
        if name == "node_connected_component" or (
            is_local and _argument(args, kwargs, 1, "nodes") is not None
        ):
            return "only some nodes are asked for, and the backend would read the whole graph"
        return True

    @staticmethod
    def connected_components(G: Graph) -> Iterator[set[Hashable]]:
        components: dict[int, set[Hashable]] = {}
        for node, label in zip(G.nodes, G.labels, strict=True):
            components.setdefault(label, set()).add(node)
        yield from components.values()

    @staticmethod
    def number_connected_components(G: Graph) -> int:
        return _jobs.components(G.edges).count

    @staticmethod
    def is_connected(G: Graph) -> bool:
        if not G.nodes:
            raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
        return _jobs.components(G.edges).count == 1

    @staticmethod
    def node_connected_component(G: Graph, n: Hashable) -> set[Hashable]:
        labels = G.labels
        own = labels[G.numbers[n]]
        return {node for node, label in zip(G.nodes, labels, strict=True) if label == own}

    @staticmethod
    def triangles(G: Graph, nodes: Any = None) -> int | dict[Hashable, int]:
        found = {node: row[0] for node, row in G.triangles_and_degrees(nodes).items()}
        return found[nodes] if nodes in G.original else found

    @staticmethod
    def clustering(G: Graph, nodes: Any = None, weight: None = None) -> Any:
        found = {node: _clustering(*row) for node, row in G.triangles_and_degrees(nodes).items()}
        return found[nodes] if nodes in G.original else found

    @staticmethod
    def average_clustering(
        G: Graph, nodes: Any = None, weight: None = None, count_zeros: bool = True
    ) -> float:
        rows = G.triangles_and_degrees(nodes).values()
        values = [_clustering(*row) for row in rows if count_zeros or row[0]]
        return sum(values) / len(values)

    @staticmethod
    def transitivity(G: Graph) -> float:
        return _jobs.triangles(G.edges).transitivity

    @staticmethod
    def minimum_spanning_edges(
        G: Graph,
        algorithm: str = "kruskal",
        weight: str = "weight",
        keys: bool = True,
        data: bool = True,
        ignore_nan: bool = False,
    ) -> Iterator[Any]:
        edges = G.spanning_edges(weight, ignore_nan, maximum=False)
        return (edge if data else edge[:2] for edge in edges)

    @staticmethod
    def maximum_spanning_edges(
        G: Graph,
        algorithm: str = "kruskal",
        weight: str = "weight",
        keys: bool = True,
        data: bool = True,
        ignore_nan: bool = False,
    ) -> Iterator[Any]:
        edges = G.spanning_edges(weight, ignore_nan, maximum=True)
        return (edge if data else edge[:2] for edge in edges)

    @staticmethod
    def minimum_spanning_tree(
        G: Graph, weight: str = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
    ) -> nx.Graph:
        return G.spanning_tree(weight, ignore_nan, maximum=False)

    @staticmethod
    def maximum_spanning_tree(
        G: Graph, weight: str = "weight", algorithm: str = "kruskal", ignore_nan: bool = False
    ) -> nx.Graph:
        return G.spanning_tree(weight, ignore_nan, maximum=True)
