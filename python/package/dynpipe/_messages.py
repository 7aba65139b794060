"""The reader's errors and warnings, which name the command's flags, in Python's terms."""

import re
import warnings
from collections.abc import Callable
from typing import Any

from ._native import Answer

_KEYWORDS = {
    "--bipartite": "bipartite=True",
    "--skip-bad-lines": "skip_bad_lines=True",
    "--exact-names": "exact_names=True",
    "--time-format": "time_format=",
    "`dynpipe watch`": "dynpipe.watch",
}
_FLAG = re.compile(r"--(columns|weight|time|where|format|delimiter|encoding|vertices|lateness)\b")
_TABLE = re.compile(r"^table: (?:line (\d+): )?")


class InputWarning(UserWarning):
    """Something in the input was passed over, such as a title."""


def call(job: Callable[..., Answer], *arguments: Any) -> Answer:
    """Calls a native job from a public function, whose caller gets the warnings."""
    try:
        answer = job(*arguments)
    except (OSError, TypeError, ValueError) as error:
        if type(error) not in (OSError, TypeError, ValueError):
            raise
        raise type(error)(_reworded(str(error))) from error.__cause__
    for warning in answer.warnings:
        warnings.warn(_reworded(warning), InputWarning, stacklevel=3)
    return answer


def _reworded(message: str) -> str:
    for flag, keyword in _KEYWORDS.items():
        message = message.replace(flag, keyword)
    message = _FLAG.sub(r"\1=", message)
    if not (found := _TABLE.match(message)):
        return message
    place = f"row {int(found[1]) - 1}: " if found[1] else ""
    return place + message[found.end() :].replace("such lines", "such rows")
