"""A small dataset in COCO's format, whose objects are painted into its pictures."""

import functools
import json

import numpy as np

from support.pictures import encode

CATEGORIES = [{"id": 1, "name": "person"}, {"id": 3, "name": "car"}]
PICTURES = 6


def scene(number):
    """Return a picture's map of classes, and its annotations. The first picture has none."""
    classes, annotations = np.zeros((40 + 4 * number, 64), np.uint8), []
    for i in range(min(number, 3)):
        x, y, w, h = 2 + 20 * i, 3 + number + i, 16, 24
        classes[y : y + h, x : x + w] = category = CATEGORIES[i % 2]["id"]
        annotations.append(
            {
                "id": 10 * number + i,
                "image_id": 100 + number,
                "category_id": category,
                "bbox": [x, y, w, h],
                "area": w * h,
                "iscrowd": 0,
                "segmentation": [[x, y, x + w, y, x + w, y + h, x, y + h]],
                "keypoints": [v for k in range(17) for v in (x + k % 2 * 8 + 4, y + k + 1, 2)],
            }
        )
    return classes, annotations


def document():
    scenes = [scene(number) for number in range(PICTURES)]
    return {
        "annotations": [entry for _, annotations in scenes[::-1] for entry in annotations],
        "images": [
            {"id": 100 + n, "file_name": f"{n}.jpg", "height": len(classes), "width": 64}
            for n, (classes, _) in enumerate(scenes)
        ],
        "categories": CATEGORIES,
    }


@functools.cache
def contents():
    files = {"coco/instances.json": json.dumps(document()).encode()}
    for number in range(PICTURES):
        files[f"coco/images/{number}.jpg"] = encode(scene(number)[0] * 80, "JPEG")
    return files


def write(folder):
    """Return the two arguments of `read_coco`."""
    for name, data in contents().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder / "coco/instances.json", folder / "coco/images"
