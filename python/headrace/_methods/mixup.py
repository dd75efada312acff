"""The operators that mix the images of a batch."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .base import Steps

if TYPE_CHECKING:
    from headrace._dataset import Dataset


class MixupSteps(Steps):
    """MixUp and CutMix."""

    def mixup(
        self,
        num_classes: int | None = None,
        *,
        alpha: float = 1.0,
        p: float = 1.0,
        label_smoothing: float = 0.0,
        image: str | int | None = None,
        label: str | int | None = None,
        seed: int | None = None,
    ) -> Dataset:
        """Blend each image of a batch with the one before it, and mix their labels alike.

        The weight is drawn from Beta(`alpha`, `alpha`). Labels become a float32 weight for each of
        `num_classes`, of which the share `label_smoothing` is spread over all classes. Leave out
        `num_classes` if they are such vectors already. `p` is the share of batches that are mixed.

        The columns are "image" and "label", or a tuple's first two, unless `image` and `label` name
        others.
        """
        return self._then(
            "mixup",
            num_classes=num_classes,
            alpha=alpha,
            p=p,
            label_smoothing=label_smoothing,
            image=image,
            label=label,
            seed=seed,
        )

    def cutmix(
        self,
        num_classes: int | None = None,
        *,
        alpha: float = 1.0,
        p: float = 1.0,
        label_smoothing: float = 0.0,
        image: str | int | None = None,
        label: str | int | None = None,
        layout: str | None = None,
        seed: int | None = None,
    ) -> Dataset:
        """As `mixup`, but paste in a box of the other image, and weigh the labels by its area.

        `layout` is "HWC" or "CHW". It is needed only where the shape does not tell.
        """
        return self._then(
            "cutmix",
            num_classes=num_classes,
            alpha=alpha,
            p=p,
            label_smoothing=label_smoothing,
            image=image,
            label=label,
            layout=layout,
            seed=seed,
        )

    def mixup_or_cutmix(
        self,
        num_classes: int | None = None,
        *,
        mixup_alpha: float = 0.8,
        cutmix_alpha: float = 1.0,
        switch_prob: float = 0.5,
        p: float = 1.0,
        label_smoothing: float = 0.0,
        image: str | int | None = None,
        label: str | int | None = None,
        layout: str | None = None,
        seed: int | None = None,
    ) -> Dataset:
        """Apply `cutmix` to a batch with probability `switch_prob`, and otherwise `mixup`.

        As in timm, the first image is paired with the last, the second with the last but one, and
        so on. The default alphas are DeiT's.
        """
        return self._then(
            "mixup_or_cutmix",
            num_classes=num_classes,
            mixup_alpha=mixup_alpha,
            cutmix_alpha=cutmix_alpha,
            switch_prob=switch_prob,
            p=p,
            label_smoothing=label_smoothing,
            image=image,
            label=label,
            layout=layout,
            seed=seed,
        )
