"""The exceptions that notebooks import to catch."""

from typing import Any


class SemPyException(Exception):
    pass


class WorkspaceNotFoundException(SemPyException):
    pass


class DatasetNotFoundException(SemPyException):
    pass


class FabricHTTPException(SemPyException):
    def __init__(self, response: Any):
        super().__init__(f"{response.status_code} for {response.url}: {response.text}")
        self.response = response
        self.status_code = response.status_code
