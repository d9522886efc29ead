"""What the tests that compare this package with plain gensim have in common."""

import dataclasses
import queue
import threading
from unittest import mock

import numpy as np
from helpers import ROOT

import gensim_torchwild.models  # noqa: F401 (it registers the classes)
from gensim_torchwild.bridge import disguise

GENSIMS = {ours: theirs for theirs, ours in disguise.OURS.items()}


def assert_documented(row):
    """A difference from gensim is allowed only with the start of the row of docs/switching.md that states it."""
    assert f"\n| {row}" in (ROOT / "docs/switching.md").read_text(), f"docs/switching.md has no row {row!r}"


@dataclasses.dataclass
class Refused:
    error: BaseException


def outcome_in_gensim(call):
    """The result, or `Refused`. gensim waits for ever if one of its threads fails, so that counts as a refusal."""
    results = queue.SimpleQueue()

    def run():
        try:
            results.put(call())
        except Exception as error:
            results.put(Refused(error))

    with mock.patch.object(threading, "excepthook", lambda failure: results.put(Refused(failure.exc_value))):
        threading.Thread(target=run, daemon=True).start()
        return results.get(timeout=60)


def public_attributes(value):
    return {name: getattr(value, name) for name in vars(value) if not name.startswith("_")}


def types_in(value, path=""):
    """The exact type of a value and of everything in it, by path. Our classes count as those of gensim."""
    kind = GENSIMS.get(type(value), type(value))
    dtype = "" if isinstance(value, str) else getattr(value, "dtype", "")
    found = {path: {f"{kind.__module__}.{kind.__qualname__} {dtype}".strip()}}
    if kind in disguise.OURS:
        parts = [(f".{name}", part) for name, part in public_attributes(value).items() if name != "lifecycle_events"]
    elif isinstance(value, dict):
        parts = [*((" keys", key) for key in value), *((" values", part) for part in value.values())]
    elif isinstance(value, tuple):
        parts = [(f"[{place}]", part) for place, part in enumerate(value)]
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        parts = [(" items", part) for part in value[:50]]
    else:
        parts = []
    for step, part in parts:
        for inner, kinds in types_in(part, path + step).items():
            found.setdefault(inner, set()).update(kinds)
    return found


def assert_close(found, expected, tolerance=1e-4):
    if isinstance(expected, np.ndarray | float | np.floating):
        assert np.shape(found) == np.shape(expected)
        np.testing.assert_allclose(
            found, expected, rtol=tolerance, atol=tolerance * np.max(np.abs(expected), initial=0)
        )
    elif isinstance(expected, dict):
        assert_close(list(found.items()), list(expected.items()), tolerance)
    elif isinstance(expected, list | tuple):
        for own, other in zip(found, expected, strict=True):
            assert_close(own, other, tolerance)
    elif hasattr(expected, "key_to_index"):
        assert list(found.index_to_key) == expected.index_to_key and found.key_to_index == expected.key_to_index
        assert_close(found.vectors, expected.vectors, tolerance)
        np.testing.assert_equal(found.expandos.get("count"), expected.expandos.get("count"))
    else:
        assert found == expected
