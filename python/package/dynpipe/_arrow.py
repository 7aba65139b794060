"""From the user's columns and tables to Arrow, without a copy where their types allow."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

# Stands in for a column that Arrow cannot hold. Reading it is an error, and ignoring it is not.
_UNREADABLE = pa.list_(pa.null())


def to_column(values: Any, name: str) -> pa.ChunkedArray:
    """One column. `name` is for errors."""
    if isinstance(values, str | bytes):
        raise TypeError(f"`{name}` must be a column, and not {type(values).__name__}")
    try:
        if hasattr(values, "__arrow_c_stream__"):
            column = pa.chunked_array(values)
        else:
            # Much text comes back in chunks already.
            array = _to_array(values)
            column = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise TypeError(f"`{name}` is not a column of numbers or of text: {error}") from None
    # A table of one column, as DuckDB gives for a query, arrives as a struct.
    is_table = pa.types.is_struct(column.type) and column.type.num_fields == 1
    return column.flatten()[0] if is_table else column


def _to_array(values: Any) -> pa.Array | pa.ChunkedArray:
    dtype = getattr(values, "dtype", None)
    # The types of pandas 2 have `isnative` too, and it is false.
    if dtype is not None and hasattr(dtype, "newbyteorder") and not dtype.isnative:
        values = values.astype(dtype.newbyteorder("="))
    try:
        return pa.array(values)
    except OverflowError:
        return pa.array(values, pa.uint64())


def from_columns(**columns: Any) -> pa.Table:
    """A table of the columns that are not None."""
    given = {name: to_column(it, name) for name, it in columns.items() if it is not None}
    if len({len(column) for column in given.values()}) > 1:
        lengths = ", ".join(f"`{name}` has {len(column)}" for name, column in given.items())
        raise ValueError(f"the columns have unequal lengths: {lengths}")
    return pa.table(given)


def to_table(data: Any) -> pa.Table:
    """A whole table."""
    if isinstance(data, dict):
        return from_columns(**data)
    if hasattr(data, "iloc") and data.ndim == 2:
        return _by_column(_with_index(data), len(data))
    if hasattr(data, "get_columns"):
        # Polars copies a frame of several chunks when it is exported whole.
        return _by_column(((it.name, it) for it in data.get_columns()), len(data))
    if hasattr(data, "__array_interface__") and data.ndim == 2:
        names = ["source", "target", "weight"]
        if data.shape[1] not in (2, 3):
            raise ValueError(f"an array of edges has 2 or 3 columns, and not {data.shape[1]}")
        return from_columns(**dict(zip(names, data.T, strict=False)))
    advice = "pass a table, a path, or a source and a target column"
    if not (hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")):
        raise TypeError(f"{type(data).__name__} is not a table; {advice}")
    try:
        return pa.table(data)
    except (pa.ArrowInvalid, TypeError) as error:
        raise TypeError(f"this is not a table ({error}); {advice}") from None


def _with_index(frame: Any) -> list[tuple[Any, Any]]:
    """The columns, and the levels of the index that have names."""
    names = [it for it in frame.index.names if it is not None and it not in frame.columns]
    levels = [(name, frame.index.get_level_values(name).to_series()) for name in names]
    columns = list(frame.items())
    # They come last, so that the others keep their positions. A lone column is the target.
    return levels + columns if len(columns) < 2 else columns + levels


def _by_column(named: Iterable[tuple[Any, Any]], rows: int) -> pa.Table:
    """A data frame, in which unused columns of objects do no harm."""
    names, columns = [], []
    for name, values in named:
        names.append(str(name))
        try:
            columns.append(to_column(values, name))
        except TypeError:
            columns.append(pa.nulls(rows, _UNREADABLE))
    return pa.table(columns, names=names)


def restore_ids(table: pa.Table, names: list[str], id_types: list[pa.DataType]) -> pa.Table:
    """Casts the named columns of vertices to the first type that holds all of them.

    `id_types` are those of the source and the target, or empty if the graph came from a file.
    """
    for id_type in _candidates(id_types, [table[name].type for name in names]):
        try:
            columns = {name: _cast(table[name], id_type) for name in names}
        except pa.ArrowInvalid:
            continue
        return pa.table({name: columns.get(name, table[name]) for name in table.column_names})
    return table


def _candidates(given: list[pa.DataType], found: list[pa.DataType]) -> list[pa.DataType]:
    given = [it.value_type if pa.types.is_dictionary(it) else it for it in given]
    if given and all(map(pa.types.is_integer, given)):
        widest = max(given, key=lambda it: (it.bit_width, pa.types.is_signed_integer(it)))
        return [widest, pa.int64(), pa.uint64(), pa.decimal128(20)]
    texts = [pa.string(), pa.large_string(), pa.string_view()]
    own = [it for it in given if it in texts]
    if not own and all(map(pa.types.is_integer, found)):
        return [pa.int64(), pa.uint64()]
    # A file's names may be in any encoding.
    return [*own, pa.string(), pa.large_string(), pa.large_binary()]


def _cast(column: pa.ChunkedArray, id_type: pa.DataType) -> pa.ChunkedArray:
    is_numeric = pa.types.is_integer(id_type) or pa.types.is_decimal(id_type)
    if not (is_numeric and pa.types.is_integer(column.type)) and column.type != id_type:
        column = column.cast(pa.large_string())
    return column.cast(id_type)
