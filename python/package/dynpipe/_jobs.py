"""The jobs that read a whole graph."""

import os
from typing import Any, Unpack

from . import _native
from ._input import Options, positive, request
from ._messages import call
from ._results import Bitriangles, Components, Forest, Triangles


def components(source: Any, target: Any = None, **options: Unpack[Options]) -> Components:
    """Finds the connected components of two columns, a table or a path.

    >>> components(["a", "c"], ["b", "b"]).labels().to_pydict()
    {'vertex': ['a', 'b', 'c'], 'component': ['a', 'a', 'a']}
    """
    graph = request(source, target, options)
    answer = call(_native.components, graph)
    return Components(answer, graph.id_types(answer.columns), **answer.figures)


def triangles(
    source: Any,
    target: Any = None,
    *,
    per_vertex: bool = False,
    host_memory: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Triangles:
    """Counts the triangles of two columns, a table or a path, and if asked those of each vertex.

    What exceeds `host_memory` bytes, by default most of what is free, goes to disk in `temp_dir`.

    >>> triangles([1, 2, 3, 3], [2, 3, 1, 4]).count
    1
    """
    graph = request(source, target, options)
    graph.host_memory = None if host_memory is None else positive(host_memory, "host_memory")
    graph.temp_dir = None if temp_dir is None else os.fspath(temp_dir)
    answer = call(_native.triangles, graph, per_vertex)
    return Triangles(answer, graph.id_types(answer.columns), **answer.figures)


def forest(
    source: Any,
    target: Any = None,
    weight: Any = None,
    *,
    maximum: bool = False,
    **options: Unpack[Options],
) -> Forest:
    """Finds a minimum spanning forest of three columns, a table or a path.

    With a table or a path, `weight` is the name or the position of a column. Weights are read as
    64-bit floats.

    >>> forest([1, 2, 3], [2, 3, 1], [0.5, 2.0, 9.0]).weight
    2.5
    """
    if target is not None and weight is None:
        raise TypeError("a forest needs a column of weights")
    graph = request(source, target, options, weight)
    answer = call(_native.forest, graph, maximum)
    return Forest(answer, graph.id_types(answer.columns), **answer.figures)


def bitriangles(source: Any, target: Any = None, **options: Unpack[Options]) -> Bitriangles:
    """Counts the cycles of six edges. The sources are one side, and the targets the other.

    >>> bitriangles([1, 1, 2, 2, 3, 3], ["a", "b", "b", "c", "c", "a"]).count
    1
    """
    graph = request(source, target, {**options, "bipartite": True})
    answer = call(_native.bitriangles, graph)
    return Bitriangles(answer, [], **answer.figures)
