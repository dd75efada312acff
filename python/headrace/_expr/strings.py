"""The methods of an expression that change, split and search strings."""

from __future__ import annotations

from typing import TypeVar

from .node import Node

_E = TypeVar("_E", bound="StringSteps")


class StringSteps(Node):
    """Steps on strings. All but `split` also apply to each item of a list."""

    __slots__ = ()

    def lower(self: _E) -> _E:
        """Convert to lower case, as `str.lower` does in any script."""
        return self._then("lower")

    def upper(self: _E) -> _E:
        """Convert to upper case, as `str.upper` does in any script."""
        return self._then("upper")

    def strip(self: _E, characters: str | None = None) -> _E:
        """Remove white space, or else any of `characters`, from both ends."""
        return self._then("strip", characters=characters)

    def split(self: _E, separator: str | None = None) -> _E:
        """Cut a string into a list at each `separator`, or else into words, as `str.split` does."""
        return self._then("split", separator=separator)

    def starts_with(self: _E, prefix: str) -> _E:
        """Return whether the string begins with `prefix`, which is plain text."""
        return self._then("starts_with", prefix=prefix)

    def ends_with(self: _E, suffix: str) -> _E:
        """Return whether the string ends with `suffix`, which is plain text."""
        return self._then("ends_with", suffix=suffix)

    def contains(self: _E, pattern: str, literal: bool = False) -> _E:
        """Return whether a regular expression matches anywhere; with `literal`, a plain text.

        The syntax is RE2's. `^` and `$` match at the ends, and `(?i)` ignores case.
        """
        return self._then("contains", pattern=pattern, literal=bool(literal) or None)

    def extract(self: _E, pattern: str, group_index: int | None = None) -> _E:
        """Return a group of a regular expression's first match, or null if there is none.

        That is the first group, unless `group_index` names another. Group 0 is the whole match.
        """
        return self._then("extract", pattern=pattern, group_index=group_index)
