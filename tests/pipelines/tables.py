"""drop, rename and describe, and features of strings and times."""

import json

import headrace as hr
from headrace import col

from .basic import shards


def described(folder):
    plan = json.loads(hr.read_webdataset(shards(folder)).select("cls").to_json())
    plan["steps"].append({"op": "describe"})
    return hr.Dataset.from_json(json.dumps(plan)).map(col().hash_bucket(1000)).repeat(9)


def with_features(d):
    time = (col() % 1_000 * 4_000).to_datetime(unit="s").tz_convert("Asia/Kolkata")
    return d.map(col() + hr.cross_hashed([time.hour(), time.day_of_week()], 3))


SOURCES = {
    "describe": lambda r, folder: described(folder),
    "drop, pushed down": lambda r, folder: (
        hr.read_webdataset(shards(folder)).shuffle(5).drop("__key__").select("cls").map(col("cls"))
    ),
}

OPERATORS = {
    "drop and rename": lambda r, d: (
        d.map({"a": col(), "b": col() + 1}).drop("a").rename({"b": "a"}).map(col("a"))
    ),
    "drop and rename, after a function": lambda r, d: (
        d.map(lambda x: {"a": x, "b": x + 1}).rename({"a": "b", "b": "a"}).drop("b").map(col("a"))
    ),
    "map, with features": lambda r, d: with_features(d),
}
