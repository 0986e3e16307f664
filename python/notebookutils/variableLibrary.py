"""Variable libraries, in the value set that weft.json or the environment chooses."""

from typing import Any

from weft_host.link import WeftError, ask, refuse_attribute


class VariableLibrary:
    def __init__(self, name: str):
        self._name = name
        self._values = ask("library", library=name)["values"]

    def getVariable(self, name: str) -> Any:
        for known, value in self._values.items():
            if known.lower() == name.lower():
                return value
        raise WeftError(f"the library '{self._name}' has no variable '{name}'", "not_found")

    __getitem__ = getVariable

    def __getattr__(self, name: str) -> Any:
        try:
            return self.getVariable(name) if name[0] != "_" else object.__getattribute__(self, name)
        except WeftError as error:
            raise AttributeError(str(error)) from None


def getLibrary(variableLibraryName: str) -> VariableLibrary:
    return VariableLibrary(variableLibraryName)


def get(variableReference: str) -> Any:
    """Takes $(/**/LIBRARY/VARIABLE)."""
    *_, library, name = ["", *variableReference.removesuffix(")").split("/")]
    return VariableLibrary(library).getVariable(name)


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
