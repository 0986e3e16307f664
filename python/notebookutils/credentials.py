"""Secrets and tokens, from the bindings in weft.json. weft masks each one that it hands out."""

from typing import Any

from weft_host.link import ask, refuse_attribute


def getSecret(akvName: str, secret: str, linkedService: str | None = None) -> str:
    return str(ask("secret", vault=linkedService or akvName, name=secret)["value"])


def getSecretWithLS(linkedService: str, secret: str) -> str:
    return getSecret(linkedService, secret)


def getToken(audience: str, name: str = "") -> str:
    return str(ask("token", audience=audience)["value"])


def isValidToken(token: str) -> bool:
    return bool(token)


def __getattr__(name: str) -> Any:
    return refuse_attribute(__name__, name)
