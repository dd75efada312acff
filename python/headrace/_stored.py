"""The names under which fingerprints know Headrace's own classes and functions.

A user's function may hold a reader, as in `interleave(hr.read_text)`, or a whole dataset. Its
fingerprint then includes the name of the module that defines each part. Stored caches are found by
that fingerprint, so these names are part of the cache's format, wherever the code lies.
"""

_CLASSES = {"ActorPool": "Fleet"}
_MODULES = {
    "ActorPool": "_ray",
    "ImageSteps": "_expr_images",
    "Items": "_sequences",
    "Node": "_expr_node",
    "Slices": "_slices",
    "_Table": "_sources",
    "memory_usage": "_library",
    "read_arrow": "_read_arrow",
    "read_csv": "_read_text",
    "read_image_folder": "_readers",
    "read_jsonl": "_read_text",
    "read_npy": "_read_arrays",
    "read_parquet": "_read_parquet",
    "read_text": "_read_text",
    "read_tfrecord": "_read_tfrecord",
    "read_tokens": "_read_arrays",
    "read_webdataset": "_readers",
}


def stored_module(module: str, member: str) -> str:
    """Return the module that a fingerprint names for a member of one of Headrace's."""
    stored = _MODULES.get(member.partition(".")[0])
    return module if stored is None else f"headrace.{stored}"


def stored_class(kind: type, name: str) -> str:
    """Return what a fingerprint has for the name, plain or qualified, of any class."""
    return _CLASSES.get(name, name) if str(kind.__module__).startswith("headrace.") else name
