"""Photographs: shuffle, random resized crop to 224, flip, normalise to float32, batch 64."""

from functools import partial

from bench import image_task
from bench.case import Case, Contender, per_second
from bench.image_peers import dali, tf_data, torch_peers
from bench.image_task import USUAL
from bench.targets import OURS, Faster


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    peers = [
        Contender("tf.data", partial(tf_data, photos, USUAL, antialias=True)),
        Contender("tf.data, no antialiasing", partial(tf_data, photos, USUAL, antialias=False)),
        *torch_peers(photos, USUAL),
        *dali(photos, USUAL),
    ]
    return [
        Case(
            "Images",
            photos.count,
            [Contender(OURS, lambda: image_task.pipeline(photos.shards).to_torch()), *peers],
            [Faster(3.5, [peer.name for peer in peers])],
            partial(image_task.check, photos),
            per_second("images"),
        )
    ]
