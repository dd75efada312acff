"""A training job's worst habits, repeated: epochs, abandoned iterators, checkpoints and forks."""

import gzip
import hashlib
import io
import itertools
import json
import lzma
import os
import pickle
import random
import shutil
import tarfile
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from support.pictures import encode, photo
from support.voices import voice

import headrace as hr

IMAGES, DOCUMENTS, EPOCHS = 384, 4000, 5
TOKENIZERS = ("gpt2", "bert-base-uncased", "t5-small")


def sound(rate, format, subtype):
    import soundfile

    soundfile.write(out := io.BytesIO(), voice(rate // 2), rate, subtype, format=format)
    return out.getvalue()


def write_texts(folder):
    """Records of about 1 KB, which a shuffle maps, and the same in a compressed array."""
    from support import hub_models
    from support.small_tokenizers import random_texts

    rows = [{"text": text.ljust(900)} for text in random_texts(0, 400, lengths=(8, 40))]
    (folder / "texts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "texts.json.xz").write_bytes(lzma.compress(json.dumps(rows, indent=1).encode()))
    (folder / "texts.jsonl.gz").write_bytes(gzip.compress((folder / "texts.jsonl").read_bytes()))
    for name in TOKENIZERS:
        shutil.copy(hub_models.folder(name) / "tokenizer.json", folder / f"{name}.json")


def write_files(folder):
    pictures = [encode(photo(120, 160), kind) for kind in ("PNG", "WEBP", "GIF", "BMP", "TIFF")]
    pictures += [encode(photo(375, 500), "JPEG", subsampling=chroma) for chroma in (0, 2)]
    sounds = [
        sound(16_000, "FLAC", "PCM_16"),
        sound(8000, "WAV", "ULAW"),
        sound(44_100, "MP3", "MPEG_LAYER_III"),
        sound(22_050, "OGG", "VORBIS"),
        sound(48_000, "OGG", "OPUS"),
    ]
    for shard, numbers in enumerate(np.array_split(range(IMAGES), 3)):
        with tarfile.open(folder / f"{shard}.tar", "w") as archive:
            for n in numbers:
                image, audio = pictures[n % len(pictures)], sounds[n % len(sounds)]
                if n % 49 == 6 or n % 51 == 7:
                    image, audio = image[: len(image) // 2], audio[: len(audio) // 2]
                for extension, data in (("jpg", image), ("audio", audio), ("cls", b"%d" % n)):
                    member = tarfile.TarInfo(f"{n:04}.{extension}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
    ids = [list(range(1, 2 + n * 7 % 300)) for n in range(DOCUMENTS)]
    pyarrow.parquet.write_table(pa.table({"ids": ids}), folder / "ids.parquet", 500)
    (folder / "rows.csv").write_text("a,b\n" + "".join(f"{n},{n / 4}\n" for n in range(20_000)))
    write_texts(folder)


def jitter(row, rng):
    return row["a"] + rng.integers(100, size=len(row["a"]))


def pipeline(folder):
    image = hr.col("jpg").decode_image().random_resized_crop(64).random_flip().rand_augment()
    mels = hr.col("audio").decode_audio(16_000).random_crop_audio(0.25).log_mel(n_mels=40)
    images = (
        hr.read_webdataset(f"{folder}/*.tar", shuffle_files=True)
        .shuffle(100)
        .map((image.normalize((0.5,) * 3, (0.2,) * 3), mels.spec_augment(), hr.col("cls")))
        .ignore_errors()
        .batch(16)
    )
    tokens = hr.read_parquet(f"{folder}/ids.parquet").shuffle(1000).pack("ids", 512).batch(32)
    rows = hr.read_csv(f"{folder}/rows.csv").cache(f"{folder}/cache").shuffle().batch(512)
    steps = hr.Dataset.range(6).interleave(
        lambda n: hr.Dataset.range(n, n + 9), num_parallel_calls=hr.AUTOTUNE
    )
    jittered = rows.random_map(jitter, num_parallel_calls=hr.AUTOTUNE)
    ids = {name: hr.col("text").tokenize(f"{folder}/{name}.json") for name in TOKENIZERS}
    texts = hr.Dataset.sample_from_datasets(
        [
            hr.read_jsonl(f"{folder}/texts.jsonl").shuffle(),
            hr.read_jsonl(f"{folder}/texts.jsonl.gz"),
            hr.read_json(f"{folder}/texts.json.xz"),
        ]
    )
    tokenized = texts.map(ids).padded_batch(8)
    return hr.Dataset.zip(images, tokens, jittered, steps, tokenized).with_options(seed=1)


def digests(elements):
    return [hashlib.md5(pickle.dumps(element)).digest() for element in elements]


def usage():
    with open("/proc/self/statm") as statm:
        rss = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    threads, descriptors = (len(os.listdir(f"/proc/self/{name}")) for name in ("task", "fd"))
    return {"rss": rss, "threads": threads, "descriptors": descriptors}


def soak(folder, seconds, forked):
    """Print what the process holds after each round, in which every element is checked."""
    ds, draw = pipeline(folder), random.Random(0)
    expected = [digests(ds) for _ in range(EPOCHS)]

    def whole_epoch(epoch):
        ds.set_epoch(epoch)
        assert digests(ds) == expected[epoch]

    def in_child():
        os.environ.pop("GODEBUG")  # Only the parent's goroutines are counted.
        whole_epoch(epoch)

    deadline = time.monotonic() + seconds
    for round_number in itertools.count():
        epoch = round_number % EPOCHS
        whole_epoch(epoch)
        ds.set_epoch(epoch)
        abandoned, stop = iter(ds), draw.randrange(len(expected[epoch]))
        assert digests(itertools.islice(abandoned, stop)) == expected[epoch][:stop]
        state = json.dumps(abandoned.state_dict())
        if round_number % 10 == 0:
            forked(in_child)
        del abandoned
        with iter(ds) as resumed:
            resumed.load_state_dict(json.loads(state))
            assert digests(resumed) == expected[epoch][stop:]
        while threading.active_count() > 1:
            time.sleep(0.001)
        print(json.dumps(usage()))
        if time.monotonic() > deadline:
            return
