"""Repeated augmentation, and the steps that mix the examples of a batch."""

import headrace as hr
from pipelines.basic import digest, fail_on_some, square


def labelled_batches(r, d):
    pairs = d.map(lambda x: (square(x), x % 3))
    return pairs.batch(r.randint(1, 4))


OPERATORS = {
    "repeat_each": lambda r, d: d.take(12).repeat_each(r.randint(1, 3)),
    "repeat_each, failing": lambda r, d: d.take(12).map(fail_on_some).repeat_each(2),
    "repeat_each, drawing": lambda r, d: (
        d.take(9).repeat_each(2).map(square).map(hr.col().random_crop(3)).map(digest)
    ),
    "mixup": lambda r, d: labelled_batches(r, d).mixup(3).unbatch().map(digest),
    "cutmix": lambda r, d: labelled_batches(r, d).cutmix(3).unbatch().map(digest),
    "mixup_or_cutmix": lambda r, d: (
        labelled_batches(r, d).mixup_or_cutmix(3, p=0.8).unbatch().map(digest)
    ),
}
