"""The tester that every source and operator passes: it restores at every step."""

import contextlib
import json
import os
import zlib

import numpy as np

import headrace as hr


def freeze(value):
    """Return an element in a form that is equal only if the types and bytes are."""
    if isinstance(value, dict):
        return ("dict", *((name, freeze(entry)) for name, entry in value.items()))
    if isinstance(value, (tuple, list)):
        return (type(value).__name__, *map(freeze, value))
    if isinstance(value, hr.Ragged):
        return ("ragged", freeze(value.values), freeze(value.offsets))
    if isinstance(value, (np.ndarray, np.generic)):
        data = freeze(value.tolist()) if value.dtype == object else value.tobytes()
        return (str(value.dtype), value.shape, data)
    return value


class Planted(Exception):
    """What a test's function raises on purpose."""


def outcomes(iterator, most=10_000):
    """Yield each element, frozen, and in the place of a failed one its error."""
    for _ in range(most):
        try:
            yield freeze(next(iterator))
        except StopIteration:
            return
        except (hr.DataError, Planted) as error:
            yield (type(error).__name__, str(error))
    raise AssertionError(f"the dataset gave over {most} elements or errors")


@contextlib.contextmanager
def chunk_rows(rows):
    """Cap the chunks of the iterators that are opened meanwhile. 0 sets no cap."""
    before = os.environ.get("HEADRACE_CHUNK_ROWS", "0")
    os.environ["HEADRACE_CHUNK_ROWS"] = str(rows)
    try:
        yield
    finally:
        os.environ["HEADRACE_CHUNK_ROWS"] = before


def run_with_states(dataset):
    """Return an epoch's outcomes, and the state before each one and after the last."""
    with iter(dataset) as iterator:
        seen, states = [], [json.dumps(iterator.state_dict())]
        for outcome in outcomes(iterator):
            seen.append(outcome)
            states.append(json.dumps(iterator.state_dict()))
    return seen, states


def restored(dataset, state):
    iterator = iter(dataset)
    iterator.load_state_dict(json.loads(state))
    return iterator


def damaged(value, replacements):
    """Yield copies of a JSON value, each with one of its parts replaced."""
    yield from replacements
    keys = range(len(value)) if isinstance(value, list) else value
    for key in keys if isinstance(value, (list, dict)) else ():
        for entry in damaged(value[key], replacements):
            copy = value.copy()
            copy[key] = entry
            yield copy


def resealed(state, **changes):
    """Return an edited state with the checksum that docs/internals/states.md specifies."""
    fields = {key: value for key, value in (state | changes).items() if key != "checksum"}
    text = json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
    text = text.translate({ord(mark): f"\\u{ord(mark):04x}" for mark in "<>&\u2028\u2029"})
    return fields | {"checksum": f"{zlib.crc32(text.encode()):08x}"}


def check_resume(build):
    """Check that the dataset which `build()` returns goes on rightly from every step.

    Each restore is into a newly built dataset, with other chunks and threads. It is then saved at
    once and restored again, and saved once more after one element.
    """
    expected, states = run_with_states(build())
    assert expected, "the dataset is empty, so nothing would be checked"
    for step, state in enumerate(states):
        with chunk_rows(step % 4):
            dataset = build().with_options(threads=1 + step % 3, optimize=step % 5 != 4)
            with restored(dataset, state) as iterator:
                again = json.dumps(iterator.state_dict())
            with restored(dataset, again) as iterator:
                rest = outcomes(iterator)
                seen = [outcome for _, outcome in zip(range(1), rest)]
                later = json.dumps(iterator.state_dict())
                assert [*seen, *rest] == expected[step:], f"restored after {step} elements"
        with restored(build(), later) as iterator:
            assert list(outcomes(iterator)) == expected[step + 1 :], f"restored twice, at {step}"
    return expected
