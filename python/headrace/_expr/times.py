"""The methods of an expression that read times, take them apart and change their zones."""

from __future__ import annotations

from typing import TypeVar

from .node import Node

_E = TypeVar("_E", bound="TimeSteps")


class TimeSteps(Node):
    """Steps on times. A part such as `hour` is an int64, read on the clocks of the time's zone."""

    __slots__ = ()

    def to_datetime(
        self: _E, format: str | None = None, unit: str | None = None, utc: bool = False
    ) -> _E:
        """Read a time from text in a `format` of `strptime`, or from a count of `unit` since 1970.

        Text without a format is in ISO 8601, and blank text is null. The result is in UTC if it
        comes from a count, if the format has `%z`, or with `utc`; otherwise it has no zone.
        """
        return self._then("to_datetime", format=format, unit=unit, utc=bool(utc) or None)

    def tz_convert(self: _E, tz: str) -> _E:
        """Keep the instant, and read it in another zone, such as "Europe/Paris" or "+05:30"."""
        return self._then("tz_convert", tz=tz)

    def tz_localize(
        self: _E, tz: str, ambiguous: str | None = None, nonexistent: str | None = None
    ) -> _E:
        """Say in which zone a time without one was read.

        A time that the zone's clocks showed twice is a `DataError`, unless `ambiguous` is
        "earliest", "latest" or "null". So is one that they skipped, unless `nonexistent` is "null".
        """
        return self._then("tz_localize", tz=tz, ambiguous=ambiguous, nonexistent=nonexistent)

    def year(self: _E) -> _E:
        """Return the year."""
        return self._then("year")

    def quarter(self: _E) -> _E:
        """Return the quarter of the year, from 1 to 4."""
        return self._then("quarter")

    def month(self: _E) -> _E:
        """Return the month, from 1 to 12."""
        return self._then("month")

    def week(self: _E) -> _E:
        """Return the week of the year in ISO 8601, from 1 to 53."""
        return self._then("week")

    def day(self: _E) -> _E:
        """Return the day of the month, from 1 to 31."""
        return self._then("day")

    def day_of_year(self: _E) -> _E:
        """Return the day of the year, from 1 to 366."""
        return self._then("day_of_year")

    def day_of_week(self: _E) -> _E:
        """Return the day of the week, from 0 for Monday to 6 for Sunday."""
        return self._then("day_of_week")

    def hour(self: _E) -> _E:
        """Return the hour, from 0 to 23."""
        return self._then("hour")

    def minute(self: _E) -> _E:
        """Return the minute, from 0 to 59."""
        return self._then("minute")

    def second(self: _E) -> _E:
        """Return the second, from 0 to 59."""
        return self._then("second")

    def total_seconds(self: _E) -> _E:
        """Return a timedelta, such as the difference of two times, in seconds as float64."""
        return self._then("total_seconds")
