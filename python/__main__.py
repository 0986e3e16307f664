"""python FOLDER MODULE: gives weft's request to a module's `main`, and sends back its answer."""

import contextlib
import importlib
import os
import sys

from weft_host.link import WeftError, ask


def serve(module: str) -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        answer = {
            "value": importlib.import_module(f"weft_host.{module}").main(ask("input")["input"])
        }
    except WeftError as error:
        answer = {"error": error.describe()}
    except ModuleNotFoundError as error:
        hint = f"install it for {sys.executable}, or let weft set up an environment of its own"
        answer = {"error": WeftError(f"Python has no {error.name}", "usage", hint).describe()}
    except Exception as error:
        from weft_host.failure import shorten

        answer = {"error": WeftError(shorten(f"{type(error).__name__}: {error}")).describe()}
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(ValueError):  # A notebook may have closed it.
            stream.flush()
    ask("finish", **answer)
    os._exit(0)  # Threads that are left must not hold the run up.


if __name__ == "__main__":
    serve(sys.argv[1])
