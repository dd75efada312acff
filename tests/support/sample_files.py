"""The small files that the manual's examples read. Add one here when a page needs it."""

import functools
import gzip
import io
import json
import tarfile
import wave

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from support import coco_files, megatron_files, videos
from support.pictures import encode, photo
from support.tfrecords import example, frame

ROWS = 12
CLASS_LABEL = {"names": ["cat", "dog"], "_type": "ClassLabel"}


@functools.cache
def jpeg(number):
    return encode(photo(40 + number, 48), "JPEG")


def tone(seconds):
    """A WAV file at 16 kHz."""
    out = io.BytesIO()
    with wave.open(out, "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes((8000 * np.sin(np.arange(int(16_000 * seconds)) / 9)).astype("<i2"))
    return out.getvalue()


def add_member(archive, name, data):
    member = tarfile.TarInfo(name)
    member.size = len(data)
    archive.addfile(member, io.BytesIO(data))


def shard(numbers):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for n in numbers:
            mask = encode(np.full((40 + n, 48), n % 3, np.uint8))
            for extension, data in (("jpg", jpeg(n)), ("png", mask), ("cls", b"%d" % (n % 3))):
                add_member(archive, f"{n:03}.{extension}", data)
    return out.getvalue()


def captioned_shard():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for n in range(6):
            notes = {"score": n / 5, "size": {"width": 48}, "tags": ["mill"] * n}
            embedding = saved(lambda file, n=n: np.save(file, np.full(8, n, np.float16)))
            members = {"jpg": jpeg(n), "json": json.dumps(notes).encode(), "npy": embedding}
            members["txt"] = b"a mill by the river"
            for extension, data in members.items():
                add_member(archive, f"{n:03}.{extension}", data)
    return out.getvalue()


def speech_shard():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for n in range(6):
            add_member(archive, f"{n:03}.wav", tone(1 + n % 3))
            add_member(archive, f"{n:03}.txt", b"the mill race " * (1 + n % 3))
    return out.getvalue()


def video_shard():
    out, video = io.BytesIO(), videos.encode(frames=50)
    with tarfile.open(fileobj=out, mode="w") as archive:
        for n in range(4):
            add_member(archive, f"{n:03}.mp4", video)
            add_member(archive, f"{n:03}.cls", b"%d" % (n % 2))
    return out.getvalue()


def records(numbers):
    def features(n):
        site = b"site-%d.org" % n
        return {"image/encoded": [jpeg(n)], "label": [n], "boxes": [0.5] * n, "site": [site]}

    return frame([example(features(n)) for n in numbers])


def table(numbers):
    return pa.table(
        {
            "id": list(numbers),
            "label": [n % 2 for n in numbers],
            "image": [{"bytes": jpeg(n), "path": f"{n}.jpg"} for n in numbers],
            "text": ["the mill race " * (n + 1) for n in numbers],
            "ids": [list(range(1, n + 2)) for n in numbers],
        },
        metadata={"huggingface": json.dumps({"info": {"features": {"label": CLASS_LABEL}}})},
    )


def saved(save):
    out = io.BytesIO()
    save(out)
    return out.getvalue()


def stream(rows):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return sink.getvalue().to_pybytes()


def part_files(part):
    numbers = range(part, ROWS, 2)
    rows, name = table(numbers), f"{part:03}"
    chats = [{"id": n, "messages": [{"role": "user", "content": "hello"}]} for n in numbers]
    lines = "\n".join(rows["text"].to_pylist()).encode()
    return {
        f"shards/train-{name}.tar": shard(numbers),
        f"data/train-{name}.tfrecord": records(numbers),
        f"data/train/{name}.parquet": saved(lambda out: pyarrow.parquet.write_table(rows, out)),
        f"train/{name}.arrow": stream(rows),
        f"imdb/train/data-{name}.arrow": stream(rows),
        f"features/{name}.npy": saved(lambda out: np.save(out, np.ones((6, 4), np.float32))),
        f"sales/{name}.csv": b"sku,price\n" + b"".join(b"a%d,%d.5\n" % (n, n) for n in numbers),
        f"chats/{name}.jsonl.gz": gzip.compress("\n".join(map(json.dumps, chats)).encode()),
        f"corpus/{name}.txt.zst": pa.compress(lines, "zstd", asbytes=True),
    }


def tokenizer():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "mill", "race", "water", "wheel", "##s"]
    model = {"type": "WordPiece", "vocab": {word: n for n, word in enumerate(words)}}
    model |= {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    return {
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": model | {"max_input_chars_per_word": 100},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
    }


@functools.cache
def contents():
    digits = {"x_train": np.zeros((6, 28, 28), np.uint8), "y_train": np.arange(6)}
    instructions = [{"instruction": f"Add 1 to {n}.", "output": str(n + 1)} for n in range(ROWS)]
    captions = [{"image_id": n, "caption": "A mill."} for n in range(ROWS)]
    spoken = pa.table({"audio": [{"bytes": tone(1), "path": "0.wav"}], "text": ["the mill"]})
    one_record = gzip.compress(records([0]))
    return {
        **part_files(0),
        **part_files(1),
        **coco_files.contents(),
        **{f"photos/{('cat', 'dog')[n % 2]}/{n}.jpg": jpeg(n) for n in range(6)},
        **{f"data/train-{n:03}.tfrecord.gz": one_record for n in range(128)},
        **megatron_files.files("megatron/web_text_document", [[[n] * n] for n in range(ROWS)]),
        "instructions.json": json.dumps(instructions, indent=2).encode(),
        "captions.json": json.dumps({"info": {}, "annotations": captions}).encode(),
        "photos.csv": b"file,animal\ncat/0.jpg,cat\ndog/1.jpg,dog\ncat/2.jpg,cat\n",
        "captioned.tar": captioned_shard(),
        **{f"sounds/{('no', 'yes')[n % 2]}/{n}.wav": tone(0.5 + n / 4) for n in range(4)},
        **{f"speech/{n}.wav": tone(1 + n) for n in range(3)},
        "speech/metadata.csv": b"file_name,text\n0.wav,the mill\n1.wav,the race\n2.wav,wheels\n",
        "speech.tar": speech_shard(),
        "speech.parquet": saved(lambda out: pyarrow.parquet.write_table(spoken, out)),
        "videos.tar": video_shard(),
        "river.mp4": videos.encode(frames=50),
        "mnist.npz": saved(lambda out: np.savez(out, **digits)),
        "model/tokenizer.json": json.dumps(tokenizer()).encode(),
        "train.bin": np.arange(3 * 2048, dtype=np.uint16).tobytes(),
    }


def write(folder):
    for name, data in contents().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
