"""read_coco gives from a store what it gives from a disk."""

import numpy as np
from support import coco_files

import headrace as hr


def test_the_json_and_the_images_can_be_remote(place, tmp_path):
    want = list(hr.read_coco(*coco_files.write(tmp_path)))
    place.mirror(tmp_path / "coco")
    json, root = f"{place.url}/instances.json", f"{place.url}/images"
    if place.scheme == "http":
        rows = hr.read_coco(json, root, [name for name in want[0] if name != "image"])
        rows = rows.with_columns(image=hr.col("path").read_file(root))
    else:
        rows = hr.read_coco(json, root)
    np.testing.assert_equal(list(rows), want)
