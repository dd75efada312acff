"""Paths as plans hold them."""

from headrace._paths import Path, Paths, anchored, anchored_paths

__all__ = ["Path", "Paths", "anchored", "anchored_paths"]
