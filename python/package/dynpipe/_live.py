"""Counts that follow a changing graph."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, Unpack

import pyarrow as pa

from . import _native
from ._arrow import from_columns
from ._input import Options, Request, column_choice, positive, request
from ._messages import call

Job = Literal["triangles", "components", "forest"]


def watch(
    job: Job,
    source: Any,
    target: Any = None,
    weight: Any = None,
    *,
    every: int | timedelta | None = None,
    window: int | timedelta | None = None,
    time: Any = None,
    time_format: str | None = None,
    lateness: timedelta | None = None,
    maximum: bool = False,
    **options: Unpack[Options],
) -> pa.Table:
    """Applies the rows in order, as updates, and returns a table of exact reports.

    A row inserts its edge, unless a column such as `op` says "remove". There is a report after
    `every` so many updates or so much time, and one at the end. With a `window`, only the latest
    inserts count. A `timedelta` needs `time`, which is given as `weight` is. Rows may be out of
    order by `lateness`.

    The table has the fields of `Report`, and `time` if the rows have one.

    >>> watch("components", [1, 3, 2], [2, 4, 3], every=1)["count"].to_pylist()
    [1, 2, 1]
    """
    if time is None and (isinstance(every, timedelta) or isinstance(window, timedelta)):
        raise ValueError("a `timedelta` needs `time`")
    if weight is not None and job != "forest":
        raise ValueError("only a forest has a `weight`")
    if target is not None and time is not None:
        source = from_columns(source=source, target=target, weight=weight, time=time)
        target, weight, time = None, None if weight is None else "weight", "time"
    updates = request(source, target, options, weight)
    if time is not None:
        updates.time, updates.time_format = column_choice(time, "time"), time_format
        _convert_timestamps(updates)
    lengths = _length(every, "every"), _length(window, "window")
    return pa.table(call(_native.watch, updates, job, maximum, *lengths, lateness).rows())


def _length(length: int | timedelta | None, keyword: str) -> int | timedelta | None:
    if isinstance(length, timedelta) and length <= timedelta(0):
        raise ValueError(f"`{keyword}` must be longer than 0")
    return length if length is None or isinstance(length, timedelta) else positive(length, keyword)


def _convert_timestamps(updates: Request) -> None:
    """The reader takes times as numbers or text, so Arrow's become nanoseconds."""
    if isinstance(updates.data, list):
        return
    for index, field in enumerate(updates.data.schema):
        is_chosen = updates.time == index or str(updates.time).casefold() == field.name.casefold()
        if is_chosen and (pa.types.is_timestamp(field.type) or pa.types.is_date(field.type)):
            nanoseconds = updates.data[index].cast(pa.timestamp("ns", "UTC")).cast(pa.int64())
            updates.data = updates.data.set_column(index, field.name, nanoseconds)
            updates.time_format = "ns"


@dataclass(frozen=True)
class Report:
    """A changing graph at one moment."""

    updates: int
    """The inserts and deletes so far, those that changed nothing included."""
    vertices: int
    """The vertices that have an edge."""
    count: int
    """The triangles, the components, or the trees of the forest."""
    weight: float | None
    """The weight of the forest."""


class LiveGraph:
    """A graph that is changed edge by edge, and always knows its count.

    With a `window`, only the edges of the last so many inserts are in it. As in a dict, 7 and
    "7" are different vertices.

    >>> graph = LiveGraph("triangles")
    >>> for a, b in ("ab", "bc", "ca"):
    ...     graph.insert(a, b)
    >>> graph.report().count
    1
    """

    def __init__(self, job: Job, *, window: int | None = None, maximum: bool = False) -> None:
        window = None if window is None else positive(window, "window")
        self._graph = _native.LiveGraph(job, maximum, window)

    def insert(self, a: int | str, b: int | str, weight: float = 1.0) -> None:
        """Adds an edge, or in a forest changes its weight."""
        self._graph.insert(a, b, weight)

    def delete(self, a: int | str, b: int | str) -> None:
        """Removes an edge, if it is there."""
        self._graph.delete(a, b)

    def report(self) -> Report:
        """The graph as it is now."""
        return Report(*self._graph.report())
