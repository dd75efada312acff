"""What each rank has published of its passes over one pipeline, in the process group's store.

Ranks cannot number their passes alike, since one may peek. So each rank lists the passes that it
has open, and they are paired from the newest. A rank also lists the last one that it finished,
for those that have not yet reached its end.
"""

from __future__ import annotations

import dataclasses
import datetime
import hashlib
import json
import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

# A rank whose entry has not changed for so long is dead, or stuck, and is not waited for.
SILENCE_SECONDS = 20.0


@dataclasses.dataclass(eq=False)
class Pass:
    """How far one rank has come in one pass. The counts are of elements."""

    serial: int = dataclasses.field(default_factory=time.monotonic_ns)
    taken: int = 0
    made: int = 0
    ended: bool = False  # `made` is all that it has.
    full: bool = False  # It cannot make more until its consumer takes some.
    alone: bool = False  # It does not wait for some rank, so `taken` may be past that one's end.
    finished: bool = False  # Its consumer has met the end.


class View(NamedTuple):
    """The other ranks, as one pass sees them."""

    joined: dict[int, Pass]  # By rank.
    complete: bool  # Every share of the data has a rank that has joined.
    # Passes that have read all their data and are still open, though this rank has finished
    # its counterpart. If that was only a peek, they are the ones to keep in step with.
    earlier: list[Pass]


@dataclasses.dataclass
class _Peer:
    text: bytes = b""
    changed_at: float = 0.0
    share: int = -1
    passes: list[Pass] = dataclasses.field(default_factory=list)
    over: list[int] = dataclasses.field(default_factory=list)  # Serials of passes that are over.

    def update(self, text: bytes, now: float) -> None:
        if text != self.text:
            self.text, self.changed_at = text, now
            self.share, _, passes = json.loads(text)
            self.passes = [Pass(*fields) for fields in passes]

    def mark_over(self, serial: int) -> None:
        self.over = [*self.over[-16:], serial]


class ProgressTable:
    """One process's entry for one pipeline, and its copy of the other ranks' entries."""

    def __init__(self, dist: Any, name: str, share: int, shares: int) -> None:
        self.group, self._share, self._shares = dist.group.WORLD, share, shares
        self._shared_store = dist.distributed_c10d._get_default_store()
        self._store: Any = None
        self._keys = [f"headrace/{name}/{rank}" for rank in range(dist.get_world_size())]
        self._rank = dist.get_rank()
        self._peers = {rank: _Peer() for rank in range(len(self._keys)) if rank != self._rank}
        self._store_lock = threading.Lock()
        # Never held while the store is in use, since the consumer takes it. The collector may
        # close an iterator on a thread that holds it.
        self._changed = threading.Condition(threading.RLock())
        self._open: dict[Pass, dict[int, Pass] | None] = {}  # With those it was last paired with.
        self._finished: list[Pass] = []
        self._heartbeat = 0

    def open(self, own: Pass) -> None:
        with self._changed:
            self._open[own] = None

    def close(self, own: Pass, finished: bool) -> None:
        with self._changed:
            if own not in self._open:
                return
            paired = self._open.pop(own) or {}
            if finished:
                self._finished = [Pass(own.serial, own.taken, own.taken, ended=True, finished=True)]
                for rank, other in paired.items():
                    self._peers[rank].mark_over(other.serial)
            self._changed.notify_all()

    def await_close(self, own: Pass) -> None:
        """Wait a moment for the consumer, which may not know yet that the run has stopped."""
        with self._changed:
            self._changed.wait_for(lambda: own not in self._open, 1.0)
        self.close(own, False)

    def exchange(self, own: Pass) -> View:
        """Publish this rank's passes, and read the others'."""
        with self._store_lock:
            self._store = self._store or self._connect()
            if self._open.get(own, {}) is None:
                self._forget_finished()
            self._store.set(self._keys[self._rank], self._entry())
            self._read()
            with self._changed:
                return self._view(own) if own in self._open else View({}, True, [])

    def _connect(self) -> Any:
        store = self._shared_store
        if hasattr(store, "clone"):  # A connection of its own never holds up the training's.
            store = store.clone()
            store.set_timeout(datetime.timedelta(seconds=SILENCE_SECONDS))
        if not store.check(self._keys):  # Reading a key that is missing would wait for it.
            for key in self._keys:
                store.compare_set(key, "", "[-1, 0, []]")
        return store

    def _entry(self) -> str:
        with self._changed:
            passes = [*self._finished, *self._open]
        self._heartbeat += not any(own.full for own in passes)
        return json.dumps(
            [self._share, self._heartbeat, [list(vars(own).values()) for own in passes]]
        )

    def _read(self) -> None:
        texts, now = self._store.multi_get(self._keys), time.monotonic()
        for rank, peer in self._peers.items():
            peer.update(bytes(texts[rank]), now)

    def _forget_finished(self) -> None:
        """A pass that ended before a new one is published cannot have been its counterpart."""
        self._read()
        with self._changed:
            for peer in self._peers.values():
                for other in peer.passes:
                    if other.finished and other.serial not in peer.over:
                        peer.mark_over(other.serial)

    def _view(self, own: Pass) -> View:
        newer = list(self._open)[::-1].index(own)
        joined: dict[int, Pass] = {}
        earlier: list[Pass] = []
        for rank, peer in self._peers.items():
            fresh = [other for other in peer.passes if other.serial not in peer.over]
            # A finished pass comes first: the rank may have begun its next one since.
            order = sorted(fresh, key=lambda other: (not other.finished, -other.serial))
            if time.monotonic() - peer.changed_at > SILENCE_SECONDS:
                order = [other for other in order if other.finished]
            elif not fresh:
                earlier += [other for other in peer.passes if other.ended and not other.finished]
            if newer < len(order):
                joined[rank] = order[newer]
        self._open[own] = joined
        shares = {self._share, *(self._peers[rank].share for rank in joined)}
        return View(joined, len(shares) >= min(self._shares, len(self._keys)), earlier)


_tables: dict[str, ProgressTable] = {}


def table_for(dist: Any, state: Mapping[str, Any]) -> ProgressTable:
    """Return the table of the pipeline that a state belongs to."""
    steps = state["steps"]
    split = max(steps, key=lambda step: step.get("world_size", 0))
    # The ranks share what comes before the split. After it, a seed or a constant may be their own.
    shared = steps.index(split)
    outline = [step["step"] for step in steps[:shared]]
    outline += [step["step"].partition("(")[0] for step in steps[shared:]]
    files = [step["files"]["hash"] for step in steps if "files" in step]
    name = hashlib.sha256(json.dumps([outline, files]).encode()).hexdigest()[:16]
    table = _tables.get(name)
    if table is None or table.group is not dist.group.WORLD:
        table = _tables[name] = ProgressTable(dist, name, split["rank"], split["world_size"])
    return table
