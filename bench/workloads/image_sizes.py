"""The Images recipe on a camera's photographs, and on thumbnails.

The large ones are tiled from real photographs. They are cropped to 224, in batches of 16, and the
peers that can scale them down as they decode do. The small ones stay 32 by 32, in batches of 256.
"""

from functools import partial

from bench import image_task, photographs
from bench.case import Case, Contender, per_second
from bench.image_peers import dali, tf_data, torch_peers, with_pillow_drafts
from bench.image_task import Recipe
from bench.photographs import Photographs
from bench.targets import OURS, Faster

CAMERA, THUMBNAIL = Recipe(224, 16, 32), Recipe(32, 256, 4096)


def _case(name: str, photos: Photographs, recipe: Recipe, peers: list[Contender]) -> Case:
    ours = Contender(OURS, lambda: image_task.pipeline(photos.shards, recipe).to_torch())
    peers = [*peers, *dali(photos, recipe)]
    targets = [Faster(1, [peer.name for peer in peers])]
    check = partial(image_task.check, photos, recipe=recipe)
    return Case(name, photos.count, [ours, *peers], targets, check, per_second("images"))


def cases(quick: bool) -> list[Case]:
    camera_size = (1600, 1200) if quick else (4000, 3000)
    large = photographs.ensure(128, size=camera_size)
    small = photographs.ensure(2048 if quick else 16_384, size=(32, 32))
    # The smallest crops then come out at about the size that is wanted.
    ratio = camera_size[0] // 1000
    for_large = [
        Contender("tf.data", partial(tf_data, large, CAMERA, antialias=True, ratio=ratio)),
        *torch_peers(large, CAMERA, with_pillow_drafts),
    ]
    # No crop is larger than the output, so there is nothing to antialias.
    for_small = [
        Contender("tf.data", partial(tf_data, small, THUMBNAIL, antialias=False)),
        *torch_peers(small, THUMBNAIL),
    ]
    return [
        _case("Images, 12 megapixels", large, CAMERA, for_large),
        _case("Images, 32 x 32", small, THUMBNAIL, for_small),
    ]
