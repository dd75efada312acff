"""Labels that follow their picture through an image recipe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ._errors import PlanError
from .expressions import Expr, _lift, stack


def annotated(
    image: Expr,
    boxes: object = None,
    labels: object = None,
    masks: object = None,
    keypoints: object = None,
    *,
    size: object = None,
    box_format: str = "xyxy",
    output_box_format: str | None = None,
    min_size: float = 1,
    ignore_index: int | Sequence[int] = 255,
    flip_pairs: Sequence[Sequence[int]] | None = None,
    stored_coordinates: bool = False,
    **columns: Expr,
) -> dict[str, Expr]:
    """Return expressions for `"image"` and for each kind of label, moved by the image's recipe.

    An object whose box leaves the picture, or has a side under `min_size`, goes from `boxes`,
    `labels`, `masks`, `keypoints` and all other `columns`. `masks` is one map of classes, whose
    padding is `ignore_index`, or a mask for each object, or a dict of several of those. A mirror
    image swaps the keypoints in `flip_pairs`. `size` is the height and width that the labels were
    made for, and is only checked; by default it is `read_coco`'s. The entries share their draws
    within one step of a dataset.
    """
    if not isinstance(image, Expr):
        raise PlanError(f"annotated: image must be an expression, not {image!r:.60}.")
    for name, value in columns.items():
        if not isinstance(value, Expr):
            raise PlanError(
                f"annotated has no option {name!r}, and {value!r:.60} is no expression for a "
                "column of that name."
            )
    if isinstance(size, tuple | list) and any(isinstance(side, Expr) for side in size):
        size = stack(size)
    maps = masks if isinstance(masks, Mapping) else {"masks": masks}
    given = [("boxes", boxes), ("labels", labels), *maps.items(), ("keypoints", keypoints)]
    given = [entry for entry in [*given, *columns.items(), ("size", size)] if entry[1] is not None]
    names = [name for name, _ in given]
    call = image._then(
        "annotated",
        *(_lift(value) for _, value in given),
        names=names,
        masks=list(maps),
        box_format=box_format,
        output_box_format=output_box_format,
        min_size=min_size,
        ignore_index=ignore_index,
        flip_pairs=flip_pairs,
        stored_coordinates=stored_coordinates,
    )
    return {name: call[name] for name in ["image", *names] if name != "size"}
