"""Prints what pipelines give, to compare between machines: digests.py all|quick [EARLIER_OUTPUT].

It needs only NumPy, and the files that same_bytes.py has written to the current folder. Given an
earlier output, it also restores that one's states, and gives a digest of what follows each.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np

import headrace as hr
from headrace import col

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


def files(pattern, expression):
    names = sorted(map(str, Path().glob(pattern)))
    return hr.Dataset.from_tensor_slices(names).map(expression(col().read_file(".")))


def photos(steps, mode="RGB"):
    return files("photos/*", lambda file: steps(file.decode_image(mode)))


def sounds(steps):
    return files("sounds/*", lambda file: steps(file.decode_audio(16000)))


def tokens(model):
    return hr.read_jsonl("documents.jsonl").map(col("text").tokenize(f"{model}/tokenizer.json"))


def classification():
    def steps(image):
        return image.random_resized_crop(37).random_flip().normalize(**IMAGENET, layout="CHW")

    return photos(steps).shuffle(5).batch(3)


def arithmetic():
    x, n = col("x"), col("n")
    narrow = x.cast("float32")
    results = [x * x + n, narrow * narrow + 3, (x * 1e9).cast("int32"), n // 7, n.hash_bucket(99)]
    # In float64 these two are the C library's, whose last bit differs between systems.
    results += [narrow.abs().log1p(), narrow.abs().pow(0.3)]
    for positive in (x.abs(), narrow.abs()):
        results += [positive.sqrt(), positive.log()]
        results += [(-positive).exp(), positive.cast("float16"), positive % 1.7]
    return hr.read_csv("table.csv").map(tuple(results)).batch(100)


def mixed():
    def labelled(file):
        return file.decode_image().resize((20, 20)).normalize(**IMAGENET), file.image_size()[0] % 5

    return files("photos/*", labelled).repeat(3).batch(4).mixup_or_cutmix(5)


def in_dtypes(image):
    forms = [(layout, dtype) for layout in ("HWC", "CHW") for dtype in ("float16", "float32")]
    return tuple(image.resize((23, 45)).normalize(0.4, 0.3, *form) for form in forms)


QUICK = {
    "classification": classification,
    "augmentation": lambda: photos(
        lambda image: image.resize((40, 56)).rand_augment(4).gaussian_blur(5)
    ).batch(2),
    "tokens": lambda: tokens("bpe").batch(5),
    "speech": lambda: sounds(lambda sound: sound.gain((-6, 6)).log_mel(n_mels=40)),
    "arithmetic": arithmetic,
}

ALL = QUICK | {
    "whole pictures": lambda: photos(lambda image: image),
    "every format": lambda: files("formats/*", lambda file: file.decode_image()),
    "thumbnails": lambda: photos(lambda image: image.resize(17, "bicubic")),
    "grey": lambda: photos(lambda image: image.resize((50, 61)), "L"),
    "alpha": lambda: photos(lambda image: image.resize((50, 61)), "RGBA"),
    "dtypes": lambda: photos(in_dtypes),
    "colours": lambda: photos(
        lambda image: image.center_crop(40).color_jitter(0.4, 0.4, 0.4, 0.1).random_erasing(1)
    ),
    "warps": lambda: photos(
        lambda image: image.random_affine(30, (0.1, 0.1), (0.8, 1.2), 10, "bicubic")
    ),
    "policies": lambda: photos(lambda image: image.center_crop(40).trivial_augment()).repeat(9),
    "mixup": mixed,
    "gpt2": lambda: tokens("gpt2").map({"ids": col()}).pack("ids", 64).batch(2),
    "wordpiece": lambda: tokens("bert-base-uncased"),
    "unigram": lambda: tokens("t5-small"),
    "samples": lambda: files("sounds/*", lambda file: file.decode_audio(44100, mono=False)),
    "speed": lambda: sounds(lambda sound: sound.speed().random_crop_audio(0.2)),
    "whisper": lambda: sounds(lambda sound: sound.whisper_features(padding=False)),
    "kaldi": lambda: sounds(lambda sound: sound.kaldi_fbank().spec_augment(2, 5, 2, 5)),
    "vorbis": lambda: files("lossy/vorbis.ogg", lambda file: file.decode_audio()).repeat(2),
    "csv": lambda: hr.read_csv("table.csv").shuffle(64).batch(50),
    "json": lambda: hr.read_json("documents.json").batch(4),
    "parquet": lambda: hr.read_parquet("table.parquet").shuffle(300).batch(50),
    "xz": lambda: hr.read_jsonl("documents.jsonl.xz").batch(4),
    "shards": lambda: hr.read_webdataset("shards/train-*.tar").shuffle().batch(4),
    "weights": lambda: hr.Dataset.range(50).sample(np.arange(1, 51) ** 0.5, 200).batch(50),
}


def flattened(value):
    if isinstance(value, dict):
        return flattened(list(value.values()))
    if isinstance(value, hr.Ragged):
        return flattened([value.offsets, value.values])
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return repr((value.dtype.str, value.shape)).encode() + value.tobytes()
    if isinstance(value, tuple | list | np.ndarray):
        return b"".join(map(flattened, value))
    return repr(value).encode()


def digest(elements):
    assert elements
    return hashlib.sha256(flattened(elements)).hexdigest()[:16]


def report(build, earlier):
    def start():
        return iter(build().with_options(seed=1))

    with start() as iterator:
        first = next(iterator)
        state = iterator.state_dict()
        found = {"first": digest([first]), "state": state, "rest": digest(list(iterator))}
    if earlier:
        with start() as iterator:
            iterator.load_state_dict(earlier["state"])
            found["restored"] = digest(list(iterator))
    return found


if __name__ == "__main__":
    earlier = json.loads(Path(sys.argv[2]).read_text()) if sys.argv[2:] else {}
    chosen = {"all": ALL, "quick": QUICK}[sys.argv[1]]
    print(json.dumps({name: report(build, earlier.get(name)) for name, build in chosen.items()}))
