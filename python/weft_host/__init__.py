"""The Python side of weft. src/notebook/README.md explains the design."""
