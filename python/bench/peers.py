"""Times dynpipe against SciPy and Polars, in interleaved runs, and prints the medians.

python peers.py KRON NAMES WEIGHTED

These are the file of `dynpipe gen kron`, the same graph as CSV with a header and names like
`user_123456`, and an edge list with weights.
"""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

import dynpipe

RUNS = 5


def matrix(source: Any, target: Any, weight: Any) -> Any:
    size = int(max(source.max(), target.max())) + 1
    return sparse.csr_array((weight, (source, target)), shape=(size, size))


def scipy_components(source: Any, target: Any) -> int:
    graph = matrix(source, target, np.ones(len(source), bool))
    labels = sparse.csgraph.connected_components(graph, directed=False)[1]
    return int(np.bincount(labels).max())


def polars_components(frame: pl.DataFrame) -> int:
    # Fresh categories, or later runs would find every name numbered already.
    codes = frame.cast(pl.Categorical(pl.Categories.random())).select(pl.all().to_physical())
    return scipy_components(*(column.to_numpy() for column in codes))


def scipy_forest(source: Any, target: Any, weight: Any) -> int:
    return int(sparse.csgraph.minimum_spanning_tree(matrix(source, target, weight), True).sum())


def compare(title: str, ours: Callable[[], float], peer: Callable[[], float]) -> None:
    seconds: list[list[float]] = [[], []]
    for _ in range(RUNS):
        answers = set()
        for times, run in zip(seconds, (ours, peer), strict=True):
            start = time.perf_counter()
            answers.add(run())
            times.append(time.perf_counter() - start)
        if len(answers) != 1:
            sys.exit(f"{title}: the answers differ: {answers}")
    own, other = map(statistics.median, seconds)
    print(f"{title}: dynpipe {own:.3f} s, peer {other:.3f} s, ratio {other / own:.1f}")


def read(path: str) -> pl.DataFrame:
    return pl.read_csv(path, separator=" ", has_header=False, comment_prefix="#")


def main(kron: str, names: str, weighted: str) -> None:
    a, b = (column.to_numpy() for column in read(kron))
    compare(
        "components of kron, from NumPy",
        lambda: dynpipe.components(a, b).largest,
        lambda: scipy_components(a, b),
    )
    frame = pl.read_csv(names).select(pl.nth(0, 1))
    compare(
        "components of names, from Polars",
        lambda: dynpipe.components(frame).largest,
        lambda: polars_components(frame),
    )
    # SciPy adds up the weights of repeated edges, and takes a weight of 0 for no edge.
    a, b, weight = (it.to_numpy() for it in read(weighted).unique(pl.nth(0, 1), keep="first"))
    weight = weight + 1.0
    compare(
        "forest, from NumPy",
        lambda: dynpipe.forest(a, b, weight).weight,
        lambda: scipy_forest(a, b, weight),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
