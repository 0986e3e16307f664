"""The notebook's session."""

from typing import Any

from weft_host.link import refuse_attribute


def stop(detach: bool = True) -> None:
    raise SystemExit(0)


def restartPython() -> None:
    """What %pip installs can be imported at once."""


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
