"""The arguments that all jobs share, checked and put in one form."""

import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import pyarrow as pa

from ._arrow import from_columns, to_table

ColumnChoice = str | int


class Options(TypedDict, total=False):
    """The keywords that every job takes. They mean what the command's flags do."""

    columns: tuple[ColumnChoice, ColumnChoice]
    """The source and the target, by name or by position from 0. Usual names need none."""
    where: str | Sequence[str]
    """Keeps the edges that meet every condition, such as `"score>=0.9"`. Their vertices stay."""
    bipartite: bool
    """Sources and targets are different things, even where they have the same names."""
    no_bipartite: bool
    """They are the same things, whatever their columns are called. So says `bipartite=False`."""
    exact_names: bool
    """Every text is a name as it is spelled: `NA`, `-1`, `007` and `7.0` are four vertices."""
    null: str | Sequence[str]
    """Text that is no vertex. A row with it keeps its other vertex, as one with a null does."""
    skip_bad_lines: bool
    """Skips the rows that cannot be read, with a warning."""
    vertices: str | os.PathLike[str]
    """A file that lists every vertex, so that those without an edge count."""
    vertex_column: ColumnChoice
    """The column of that file that holds them."""
    vertex_side: str
    """Their side of a bipartite graph: "left" for the sources, or "right"."""
    encoding: str
    """That of a file without a byte order mark, such as "utf-16le"."""
    decimal_mark: str
    """Whether a "point" or a "comma" stands before a fraction, if that is not detected."""
    zeros: str
    """Whether the zeros of a matrix of weights are "edges" or "gaps"."""
    partial: bool
    """A file may have fewer rows than its comment states."""
    format: str
    """The format of a file, if it is not detected."""
    delimiter: str
    """The character between the fields of a file, if it is not detected."""
    header: bool
    """Whether a file's first row names its columns, if that is not detected."""
    workers: int
    """The number of threads. By default there is one for each core."""


@dataclass
class Request:
    """What the native part reads."""

    data: list[str] | pa.Table
    columns: tuple[ColumnChoice, ColumnChoice] | None
    weight: ColumnChoice | None
    settings: list[str]
    vertices: str | None
    bipartite: bool
    workers: int | None
    time: ColumnChoice | None = None
    time_format: str | None = None
    host_memory: int | None = None
    temp_dir: str | None = None

    def id_types(self, columns: list[int] | None) -> list[pa.DataType]:
        """The types of the columns that were read as vertices. A file has none."""
        if isinstance(self.data, list) or columns is None:
            return []
        names = {name.casefold() for name in self.data.column_names}
        chosen = [it.casefold() for it in self.columns or () if isinstance(it, str)]
        # Such a choice joins several columns, as "table+id" does.
        if any(name not in names and "+" in name for name in chosen):
            return [pa.string()]
        return [self.data.field(column).type for column in columns]


def request(source: Any, target: Any, options: Options, weight: Any = None) -> Request:
    """With a `target`, `source` and `weight` are columns too. Without, `source` is the graph."""
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    columns = options.get("columns")
    if target is None:
        data = _paths(source) or to_table(source)
    elif columns is None:
        data = from_columns(source=source, target=target, weight=weight)
        weight = None
    else:
        raise TypeError("`columns` chooses among those of a table, so it needs no `target`")
    if columns is not None:
        if isinstance(columns, str) or len(columns) != 2:
            raise TypeError("`columns` must be a pair, of the source and the target")
        columns = (column_choice(columns[0], "columns"), column_choice(columns[1], "columns"))
    workers = options.get("workers")
    vertices = options.get("vertices")
    return Request(
        data=data,
        columns=columns,
        weight=None if weight is None else column_choice(weight, "weight"),
        settings=_settings(dict(options)),
        vertices=None if vertices is None else _existing(vertices),
        bipartite=bool(options.get("bipartite")),
        workers=None if workers is None else positive(workers, "workers"),
    )


def _settings(options: dict[str, Any]) -> list[str]:
    """The keywords that are flags of the command, as those are spelled without their dashes."""
    switches = ["no_bipartite", "exact_names", "partial", "skip_bad_lines"]
    valued = ["where", "null", "format", "delimiter", "encoding", "decimal_mark", "zeros"]
    settings = [name.replace("_", "-") for name in switches if options.get(name)]
    for name in [*valued, "vertex_side"]:
        settings += [f"{name.replace('_', '-')}={it}" for it in _texts(options.get(name), name)]
    if options.get("header") is not None:
        settings.append("header" if options["header"] else "no-header")
    if options.get("bipartite") is False:
        settings.append("no-bipartite")
    if options.get("vertex_column") is not None:
        column = column_choice(options["vertex_column"], "vertex_column")
        settings.append(f"vertex-column={column if isinstance(column, str) else column + 1}")
    return settings


def column_choice(choice: Any, keyword: str) -> ColumnChoice:
    """A column's name or position."""
    if isinstance(choice, str):
        return choice
    if not hasattr(choice, "__index__") or getattr(choice, "ndim", 0) != 0:
        raise TypeError(f"`{keyword}` must give the name or the position of a column")
    if operator.index(choice) < 0:
        raise ValueError(f"the positions in `{keyword}` count from 0")
    return operator.index(choice)


def positive(number: Any, keyword: str) -> int:
    """An integer from 1."""
    if not hasattr(number, "__index__"):
        raise TypeError(f"`{keyword}` must be an integer, and not {type(number).__name__}")
    if operator.index(number) < 1:
        raise ValueError(f"`{keyword}` must be at least 1")
    return operator.index(number)


def _paths(data: Any) -> list[str]:
    """Empty unless `data` is a path or a list of them."""
    paths = data if isinstance(data, list | tuple) else [data]
    is_path = (isinstance(path, str | os.PathLike) for path in paths)
    return list(map(_existing, paths)) if all(is_path) else []


def _existing(path: str | os.PathLike[str]) -> str:
    os.stat(path)  # Raises the usual FileNotFoundError or PermissionError.
    return os.fspath(path)


def _texts(texts: Any, keyword: str) -> list[str]:
    if texts is None:
        return []
    texts = texts if isinstance(texts, list | tuple) else [texts]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"`{keyword}` must be text, or a list of texts")
    return list(texts)
