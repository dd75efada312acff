"""The Images workload from files that a column names, beside the same files as an image folder.

The remote case is S3, behind the link of the remote workload.
"""

import os
from functools import partial
from typing import TYPE_CHECKING

from bench import image_task, stores
from bench.case import Case, Contender, Dataset, per_second
from bench.image_task import BATCH, MEAN, SIZE, STD
from bench.photographs import Photographs
from bench.targets import OURS, Faster
from bench.workloads.remote import link_to

if TYPE_CHECKING:
    import headrace as hr

FOLDER = "read_image_folder"


def _batches(rows: "hr.Dataset", file: "hr.Expr") -> Dataset:
    import headrace as hr

    image = file.decode_image().random_resized_crop(SIZE).random_flip()
    pair = image.normalize(MEAN, STD, layout="CHW"), hr.col("label")
    return rows.shuffle().map(pair).batch(BATCH)


def by_name(photos: Photographs, root: str, environment: dict[str, str]) -> Dataset:
    import headrace as hr

    os.environ.update(environment)
    paths = [photos.path(index) for index in range(photos.count)]
    table = {
        "file": [f"{path.parent.name}/{path.name}" for path in paths],
        "label": [photos.label(index) for index in range(photos.count)],
    }
    return _batches(hr.Dataset.from_tensor_slices(table), hr.col("file").read_file(root))


def as_folder(root: str, environment: dict[str, str]) -> Dataset:
    import headrace as hr

    os.environ.update(environment)
    return _batches(hr.read_image_folder(root), hr.col("image"))


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    folder = photos.folder
    behind_link = stores.environment(link_to("photos", folder))

    def case(name: str, root: str, environment: dict[str, str]) -> Case:
        return Case(
            name,
            photos.count,
            [
                Contender(OURS, partial(by_name, photos, root, environment)),
                Contender(FOLDER, partial(as_folder, root, environment)),
            ],
            [Faster(0.95, [FOLDER])],
            partial(image_task.check, photos),
            per_second("images"),
        )

    return [
        case("Named files, local", str(folder), {}),
        case("Named files, from S3", f"s3://{stores.PUBLIC}/photos", behind_link),
    ]
