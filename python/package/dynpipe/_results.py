"""What the jobs return."""

from dataclasses import dataclass, field

import pyarrow as pa

from ._arrow import restore_ids
from ._native import Answer


@dataclass(frozen=True)
class _Result:
    _answer: Answer = field(repr=False, compare=False)
    _id_types: list[pa.DataType] = field(repr=False, compare=False)

    @property
    def missing_ends(self) -> int:
        """The rows that had a missing value for an end, and so gave only their other vertex."""
        return self._answer.missing_ends

    def _table(self, *id_columns: str) -> pa.Table:
        return restore_ids(pa.table(self._answer.rows()), list(id_columns), self._id_types)


@dataclass(frozen=True)
class Components(_Result):
    """The connected components of a graph."""

    count: int
    """How many there are."""
    largest: int
    """The vertices in the largest."""
    vertices: int
    """The vertices in all."""

    def labels(self) -> pa.Table:
        """A table of each `vertex` and its `component`, which is named by one of its vertices.

        In a bipartite graph, `vertex_side` and `component_side` say "source" or "target".
        """
        return self._table("vertex", "component")


@dataclass(frozen=True)
class Triangles(_Result):
    """The triangles of a graph. Loops and repeated edges do not count."""

    count: int
    """How many there are."""
    vertices: int
    """The vertices of the graph."""
    edges: int
    """Its distinct edges."""
    transitivity: float
    """The share of the paths of two edges that a third edge closes."""
    average_clustering: float | None
    """The mean of the vertices' clustering coefficients. It needs `per_vertex=True`."""

    def per_vertex(self) -> pa.Table:
        """A table of each `vertex`, with its `degree`, `triangles` and `clustering`."""
        if self.average_clustering is None:
            raise ValueError("this table needs dynpipe.triangles(..., per_vertex=True)")
        return self._table("vertex")


@dataclass(frozen=True)
class Forest(_Result):
    """A minimum or a maximum spanning forest."""

    weight: float
    """The sum of its weights. It is an exact `int` if they are whole numbers."""
    components: int
    """Its trees."""
    vertices: int
    """Its vertices, which are all of the graph's."""

    def edges(self) -> pa.Table:
        """A table of `source`, `target` and `weight`, in the order of single-linkage merges."""
        return self._table("source", "target")


@dataclass(frozen=True)
class Bitriangles(_Result):
    """The cycles of six edges in a bipartite graph."""

    count: int
    """How many there are."""
    vertices: int
    """The vertices on both sides."""
    edges: int
    """The distinct edges."""
