"""read_coco, and expressions that have several results."""

import functools

from support import coco_files

import headrace as hr
from headrace import col


@functools.cache
def files(folder):
    """The picture 4.jpg is cut short."""
    json, root = coco_files.write(folder)
    (root / "4.jpg").write_bytes((root / "4.jpg").read_bytes()[:200])
    return json, root


def scenes(r, folder):
    rows = hr.read_coco(*files(folder))
    picture = col("image").decode_image()
    crop = picture.random_resized_crop(8).random_flip().random_rotation(20)
    moved = hr.annotated(crop, col("boxes"), col("labels"), col("masks"))
    views = (rows.shuffle() if r.random() < 0.5 else rows).repeat(3)
    views = views.with_columns(other=picture.random_resized_crop(4), **moved)
    corner = col("image")[0][0][0].cast("int64") + col("other")[0][0][0]
    return views.map(col("image_id") + corner + 1000 * col("masks").length())


SOURCES = {"read_coco": scenes}
