"""Trains a small PyTorch classifier from JPEG shards of handwritten digits."""

import time

import torch
from torch import nn
from tqdm import tqdm

import headrace as hr
from task import Task, from_command_line

BATCH = 64
MEAN = STD = (0.5, 0.5, 0.5)


def pipelines(task: Task) -> tuple[hr.Dataset, hr.Dataset]:
    size = task.image_size
    image = hr.col(task.image_column).decode_image(exif_orientation=True)
    varied = image.random_resized_crop(size, scale=(0.85, 1)).normalize(MEAN, STD, layout="CHW")
    centred = image.resize(size).center_crop(size).normalize(MEAN, STD, layout="CHW")
    label = hr.col(task.label_column)
    return (
        task.train.map((varied, label)).ignore_errors().batch(BATCH).with_options(seed=0),
        task.test.map((centred, label)).ignore_errors().batch(BATCH),
    )


def classifier(task: Task) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * (task.image_size // 4) ** 2, 128),
        nn.ReLU(),
        nn.Linear(128, task.classes),
    )


def main(task: Task) -> None:
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train, test = pipelines(task)
    model = classifier(task).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)

    loader = train.to_torch(device=device)
    start = time.perf_counter()
    trained = 0
    with tqdm(total=task.epochs * task.train_count, unit=" images") as progress:
        for epoch in range(1, task.epochs + 1):
            progress.set_description(f"epoch {epoch}/{task.epochs}", refresh=False)
            for x, y in loader:
                loss = nn.functional.cross_entropy(model(x), y)
                optimizer.zero_grad()
                torch.autograd.backward(loss)
                optimizer.step()
                trained += len(y)
                progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
                progress.update(len(y))
    seconds = time.perf_counter() - start

    correct = tested = 0
    with torch.inference_mode():
        for x, y in test.to_torch(device=device):
            correct += int((model(x).argmax(1) == y).sum())
            tested += len(y)
    print(f"Test accuracy: {correct / tested:.1%} of {tested:,} images")
    print(f"Training speed: {trained / seconds:,.0f} images per second on {device}")


if __name__ == "__main__":
    with from_command_line(__doc__) as chosen:
        main(chosen)
