"""Runs first in one launch of a Python server, to log beside itself each module that the server loads.

A line is the microseconds that the module took without its own imports, a tab, and its file, which is
left empty for the standard library. Nothing is imported here that Python has not loaded already.
"""

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

FOLDER = os.path.dirname(__file__)
LOG = os.open(os.path.join(FOLDER, f"{os.getpid()}.log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
STANDARD = getattr(sys, "stdlib_module_names", ())
machinery = vars(sys.modules["_frozen_importlib"])
load = machinery["_load_unlocked"]
# For each thread, the time taken so far by the imports within the one that is under way.
nested: "dict[int, int]" = {}


def record(spec: "ModuleSpec", nanoseconds: int) -> None:
    file = "" if spec.name.partition(".")[0] in STANDARD else spec.origin
    if file is not None and spec.name != __name__:
        os.write(LOG, os.fsencode(f"{nanoseconds // 1000}\t{file}\n"))


def timed_load(spec: "ModuleSpec") -> "ModuleType":
    thread = _thread.get_ident()
    siblings, nested[thread] = nested.get(thread, 0), 0
    started = time.perf_counter_ns()
    try:
        module: ModuleType = load(spec)
        record(spec, time.perf_counter_ns() - started - nested[thread])
        return module
    finally:
        nested[thread] = siblings + time.perf_counter_ns() - started


def run_shadowed_namesake() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


os.write(LOG, b"entry\t\n")
for early in list(sys.modules.values()):
    if early_spec := getattr(early, "__spec__", None):
        record(early_spec, 0)
machinery["_load_unlocked"] = timed_load
run_shadowed_namesake()
