"""Tells a disk cache what the Python functions before it depend on."""
