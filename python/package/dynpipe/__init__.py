"""Components, triangles and spanning forests of large edge tables, on all cores.

>>> import dynpipe
>>> dynpipe.components([1, 2, 7], [2, 3, 8])
Components(count=2, largest=3, vertices=5)

Every job takes its undirected graph in one of three ways:

- two columns, from NumPy, Arrow, pandas or Polars, or as lists;
- a table, from pandas, Polars, pyarrow or DuckDB, or a dict or a 2-D array;
- a path, or a list of paths, in any format that the `dynpipe` command reads.

Vertices are integers or text. `Options` describes the keywords that all jobs share.
"""

from ._input import Options
from ._jobs import bitriangles, components, forest, triangles
from ._live import LiveGraph, Report, watch
from ._messages import InputWarning
from ._native import VERSION
from ._results import Bitriangles, Components, Forest, Triangles

__version__ = VERSION

__all__ = [
    "Bitriangles",
    "Components",
    "Forest",
    "InputWarning",
    "LiveGraph",
    "Options",
    "Report",
    "Triangles",
    "bitriangles",
    "components",
    "forest",
    "triangles",
    "watch",
]
