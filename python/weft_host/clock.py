"""The test clock: time stands still, and sleeping moves it at once."""

import ctypes
import datetime
import gc
import sys
import time
from collections.abc import Callable
from typing import Any

microseconds = 0


def _seconds() -> float:
    return microseconds / 1e6


def _set_class_method(owner: type, name: str, function: Callable[..., Any]) -> None:
    """The type itself is changed: libraries written in C would not know a subclass."""
    gc.get_referents(vars(owner))[0][name] = classmethod(function)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def fix(now: int) -> None:
    global microseconds
    microseconds = now
    real_sleep, real_time, gmtime, strftime = time.sleep, time.time, time.gmtime, time.strftime

    def is_library(frame: Any) -> bool:
        """Libraries wait for real servers, and measure their timeouts."""
        return frame.f_code.co_filename.startswith((sys.prefix, sys.base_prefix)) or (
            "site-packages" in frame.f_code.co_filename
        )

    def sleep(seconds: float) -> None:
        global microseconds
        if is_library(sys._getframe(1)):
            real_sleep(seconds)
        else:
            microseconds += round(seconds * 1e6)

    def broken_down(seconds: float | None = None) -> time.struct_time:
        return gmtime(_seconds() if seconds is None else seconds)

    vars(time).update(
        time=lambda: real_time() if is_library(sys._getframe(1)) else _seconds(),
        time_ns=lambda: microseconds * 1000,
        sleep=sleep,
        gmtime=broken_down,
        localtime=broken_down,
        strftime=lambda form, moment=None: strftime(form, moment or broken_down()),
    )
    moment = datetime.datetime
    _set_class_method(moment, "now", lambda kind, tz=None: kind.fromtimestamp(_seconds(), tz))
    _set_class_method(moment, "utcnow", lambda kind: kind.fromtimestamp(_seconds()))
    _set_class_method(datetime.date, "today", lambda kind: kind.fromtimestamp(_seconds()))
