import json
from collections import Counter

import numpy as np
import pytest

from forecaster.errors import InputError
from forecaster.search.space import Space

ENTRIES = {
    "channels": {"type": "int", "low": 16, "high": 96, "step": 16, "default": 48},
    "cell": "gru",
    "lr": {"type": "log", "low": 1e-4, "high": 1e-2, "default": 2e-3},
    "dropout": {"type": "float", "low": 0, "high": 0.5, "default": 0.1},
    "level": {"type": "choice", "values": ["none", "last", "mean"], "default": "last"},
}
DEFAULTS = {"channels": 48, "cell": "gru", "lr": 2e-3, "dropout": 0.1, "level": "last"}


def test_corners_and_centre():
    space = Space(ENTRIES)
    assert space.dimensions == ["channels", "lr", "dropout", "level"]
    assert list(space.decode([0] * 4).values()) == [16, "gru", 1e-4, 0, "none"]
    assert list(space.decode([0.5] * 4).values()) == [64, "gru", 1e-3, 0.25, "last"]
    assert list(space.decode([1] * 4).values()) == [96, "gru", 1e-2, 0.5, "mean"]


def test_every_integer_and_choice_is_equally_likely():
    space = Space(ENTRIES)
    points = [space.decode([u] * 4) for u in (np.arange(60) + 0.5) / 60]
    assert Counter(point["channels"] for point in points) == dict.fromkeys(range(16, 97, 16), 10)
    assert Counter(point["level"] for point in points) == {"none": 20, "last": 20, "mean": 20}


def test_decoded_values_are_plain_and_survive_a_round_trip():
    space = Space(ENTRIES | {"shift": {"type": "float", "low": -0.3, "high": 0.7, "default": 0}})
    assert space.defaults()["shift"] == 0
    for u in np.random.default_rng(0).random((300, 5)):
        values = space.decode(u)
        assert {type(value) for value in values.values()} == {int, float, str}
        assert values["lr"] == float(f"{values['lr']:.3g}")
        assert space.decode(space.encode(json.loads(json.dumps(values)))) == values


def test_a_narrow_range_keeps_enough_digits():
    space = Space({"decay": {"type": "float", "low": 0.999, "high": 0.9999}})
    assert space.decode([0.5]) == {"decay": 0.99945}


def test_encode_clamps_and_falls_back_on_defaults():
    space = Space(ENTRIES)
    assert space.defaults() == DEFAULTS
    values = space.decode(space.encode({"channels": 500, "lr": 0, "level": "median", "other": 1}))
    assert values == DEFAULTS | {"channels": 96, "lr": 1e-4}


def test_defaults_follow_a_narrowed_range():
    narrowed = {
        "channels": ENTRIES["channels"] | {"high": 40},
        "level": ENTRIES["level"] | {"values": ["mean", "none"]},
        "kernel": {"type": "int", "low": 3, "high": 7},
    }
    assert Space(narrowed).defaults() == {"channels": 32, "level": "mean", "kernel": 5}


def test_a_range_of_one_value_is_not_searched():
    space = Space({"hidden": {"type": "int", "low": 8, "high": 8}, "lr": {"type": "log", "low": 0.1, "high": 0.1}})
    assert space.dimensions == []
    assert space.decode([]) == space.defaults() == {"hidden": 8, "lr": 0.1}


def test_null_drops_a_key_when_the_type_changes():
    merged = ENTRIES["channels"] | {"type": "choice", "values": [8, 48], "low": None, "high": None, "step": None}
    assert Space({"channels": merged}).extremes() == {"channels": [8, 48]}


def test_extremes():
    assert Space(ENTRIES).extremes() == {
        "channels": [16, 96],
        "cell": ["gru"],
        "lr": [1e-4, 1e-2],
        "dropout": [0, 0.5],
        "level": ["none", "last", "mean"],
    }


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"low": 1, "high": 2}, r"model\.x\.type must be one of int, float, log, choice"),
        ({"type": "int", "low": 9, "high": 2}, r"model\.x: low \(9\) is above high \(2\)"),
        ({"type": "int", "low": 1.5, "high": 2}, r"model\.x\.low=1\.5"),
        ({"type": "int", "low": 1, "high": 2, "step": 0}, r"model\.x\.step=0"),
        ({"type": "int", "low": 1, "high": 2, "hihg": 3}, r"model\.x\.hihg is not a setting"),
        ({"type": "log", "low": 0, "high": 2}, r"model\.x\.low=0: input should be greater than 0"),
        ({"type": "float", "low": 0}, r"model\.x\.high is missing"),
        ({"type": "float", "low": 0, "high": float("inf")}, r"model\.x\.high=inf"),
        ({"type": "choice", "values": []}, r"model\.x\.values"),
        ({"type": "choice", "values": "abc"}, r"model\.x\.values"),
    ],
)
def test_nonsense_is_refused_by_name(entry, message):
    with pytest.raises(InputError, match=message):
        Space({"x": entry})
