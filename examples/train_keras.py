"""Trains a small Keras classifier from JPEG shards of handwritten digits, with model.fit."""

import math
import sys
import time

import keras

import headrace as hr
from task import Task, from_command_line

BATCH = 64
MEAN = STD = (0.5, 0.5, 0.5)


def pipelines(task: Task) -> tuple[hr.Dataset, hr.Dataset]:
    size = task.image_size
    image = hr.col(task.image_column).decode_image(exif_orientation=True)
    varied = image.random_resized_crop(size, scale=(0.85, 1)).normalize(MEAN, STD)
    centred = image.resize(size).center_crop(size).normalize(MEAN, STD)
    label = hr.col(task.label_column)
    # Tar files do not say how many samples they hold, so Keras counts steps in an endless stream.
    return (
        task.train.map((varied, label)).ignore_errors().repeat().batch(BATCH).with_options(seed=0),
        task.test.map((centred, label)).ignore_errors().batch(BATCH),
    )


def classifier(task: Task) -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((task.image_size, task.image_size, 3)),
            keras.layers.Conv2D(16, 3, strides=2, padding="same", activation="relu"),
            keras.layers.Conv2D(32, 3, strides=2, padding="same", activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(128, activation="relu"),
            keras.layers.Dense(task.classes),
        ]
    )


def main(task: Task) -> None:
    keras.utils.set_random_seed(0)
    train, test = pipelines(task)
    model = classifier(task)
    model.compile(
        optimizer=keras.optimizers.Adam(2e-3),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )

    steps = math.ceil(task.train_count / BATCH)
    start = time.perf_counter()
    model.fit(
        train.to_tensorflow(),
        epochs=task.epochs,
        steps_per_epoch=steps,
        shuffle=False,
        verbose=1 if sys.stdout.isatty() else 2,
    )
    seconds = time.perf_counter() - start

    test_steps = math.ceil(task.test_count / BATCH)
    _, accuracy = model.evaluate(test.to_tensorflow(), steps=test_steps, verbose=0)
    print(f"Test accuracy: {accuracy:.1%}")
    print(f"Training speed: {task.epochs * steps * BATCH / seconds:,.0f} images per second")


if __name__ == "__main__":
    with from_command_line(__doc__) as chosen:
        main(chosen)
