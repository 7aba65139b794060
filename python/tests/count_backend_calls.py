"""A pytest plugin for NetworkX's own tests: fails unless they reach every function of the backend.

Without it they would also pass if each call fell back to NetworkX.
"""

import functools
from collections import Counter

from dynpipe._networkx import Backend

PROTOCOL = {"can_run", "should_run", "convert_from_nx", "convert_to_nx"}
calls = Counter({name: 0 for name in vars(Backend) if name[0] != "_" and name not in PROTOCOL})


def counted(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        calls[function.__name__] += 1
        return function(*args, **kwargs)

    return wrapper


def pytest_configure():
    for name in calls:
        setattr(Backend, name, staticmethod(counted(getattr(Backend, name))))


def pytest_sessionfinish(session):
    print("\ncalls that reached dynpipe:", dict(calls))
    if not all(calls.values()):
        session.exitstatus = 1
