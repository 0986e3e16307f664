"""Where mssparkutils kept the exceptions."""

from notebookutils.common import exceptions as notebookHandler

__all__ = ["notebookHandler"]
