from notebookutils.notebook import RunMultipleFailedException

__all__ = ["RunMultipleFailedException"]
