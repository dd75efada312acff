"""The `read_*` functions, one module for each family of file formats."""
