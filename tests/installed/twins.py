"""The datasets of twins.cpp, as Python writes them. They read the files of sample_files.py."""

import math

import numpy as np

import headrace as hr
from headrace import Dataset, col


def table_features():
    key, text = col("key"), col("text")
    time = key.to_datetime(unit="s").tz_convert("Asia/Tokyo")
    day = key.to_datetime(unit="D").tz_localize("Europe/Paris", ambiguous="null")
    return (
        *(key.log(), key.exp(), key.sqrt(), key.pow(3), col("ids").multi_hot(9)),
        hr.cross_hashed([key, text], 7, hash_key=5),
        *(text.strip().lower().split(), text.strip("a").upper().split(",")),
        *(text.starts_with("a"), text.ends_with("b"), text.contains("c", literal=True)),
        text.extract("d+", group_index=0),
        *(time.year(), time.quarter(), time.month(), time.week(), time.day(), time.day_of_year()),
        *(time.day_of_week(), time.hour(), time.minute(), time.second()),
        (time - day).total_seconds(),
    )


def twins():
    numbers, table = Dataset.range(2, 90, 3), hr.read_parquet("data/train")
    shards = hr.read_webdataset("shards/train-*.tar", shuffle_files=True)
    ids, shuffled = table.select("id", "ids"), numbers.shuffle()
    x, items, picture = col(), col("ids"), col("jpg").decode_image()
    crop = picture.random_resized_crop(16).random_flip()
    image = crop.normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225), layout="CHW")
    images = shards.shuffle(5).map({"x": image, "y": col("cls")}).repeat(2).batch(3)
    image_steps = (
        picture.resize((20, 24)).center_crop(12),
        picture.random_crop(8, seed=1),
        picture.color_jitter(hue=0.1),
        col("png").decode_image("index"),
    )
    augmentations = (
        picture.rand_augment(3).trivial_augment().auto_augment("svhn").resize(9, max_size=10),
        picture.gaussian_blur(5).random_grayscale().with_probability(0.5, 2).random_solarize(128),
        picture.random_rotation(30).random_affine((0, 9), shear=5).random_vertical_flip(),
        picture.pad((1, 2), padding_mode="edge").normalize(0.5, 0.2).random_erasing(value="random"),
    )
    part, classes = picture.random_crop(8), (picture / 64).cast("uint8").as_mask()
    draws = (part - part, hr.stack([part, part]), part - picture.random_crop(8), part)
    arithmetic = (x + 1, 2 - x, x * 1e-5, x / 1e16, x // 4, x % 7, -x, ~x, x & 6, x | 1, x ^ 3)
    arithmetic += (x * 100.0, x.abs(), x.log1p(), x * np.float32(2))
    comparisons = (x == 5, x != 5, x < 9, x <= 8, x > 8, x >= 8, x.is_null(), x.clip(9, 20))
    comparisons += (x.clip(max=9), x.clip(9), hr.where(x > 8, x, 0), x.cast("float32") < math.inf)
    shapes = (items[0], items[:2][0].fill_null(0), items.length(), items.pad_to(12).reshape(3, 4))
    shapes += (col("id").one_hot(12), hr.stack([col("id"), col("id")]))
    columns = {
        "caf\u00e9 \U0001f30a<\n": col("id").bucketize([2, 4.5]),
        "hashed": col("text").hash_bucket(9),
        "word": col("image")["path"].lookup(["0.jpg", "2.jpg"], default=-1),
        "same": col("image")["bytes"] == b"\xff\xd8 j",
    }
    features = {
        "label": hr.FixedLenFeature((), "int64"),
        "boxes": hr.VarLenFeature("float32"),
        "absent": hr.FixedLenFeature((2,), "int64", [1, 2]),
    }
    chosen = numbers.filter(x % 2 == 0).take_while(x != 62).shard(2, 1).shuffle(4, seed=3)
    pairs = shards.repeat_each(2).map((image, col("cls"))).batch(4)
    masked = hr.concat([1, items]).mask_tokens(mask_token_id=2, vocab_size=999, special_ids=[1])
    stratified, _ = Dataset.range(4).random_split([0.5, 0.5], 2, stratify=[0, 1, 0, 1])
    halves = numbers.random_split([0.5, 0.5], 2)
    sizes = [(8, 8), (6, 12)]
    scene = hr.annotated(col("image").decode_image().random_flip(), col("boxes"), min_size=2)
    scaled = picture.random_shortest_size((9, 12))
    bucketed = (col("jpg").image_size().aspect_bucket(sizes), scaled.resize_to_bucket(sizes))
    sound = col("audio").decode_audio(8000).as_audio(8000).resample(6000).speed()
    clips = (sound.random_crop_audio(0.25), sound.crop_audio(0.5, 0.125), sound.audio_duration())
    coco = hr.read_coco("coco/instances.json", "coco/images")
    voice = col("audio").decode_audio(16000).gain((-6, 6))
    spectrograms = (
        voice.spectrogram(64),
        voice.log_mel(n_mels=8).spec_augment(1),
        voice.whisper_features(padding=False),
        voice.kaldi_fbank(scale=32768),
    )
    return {
        "images": images.with_options(seed=7),
        "image_steps": shards.map(image_steps),
        "augmentations": shards.map(augmentations),
        "masks": shards.map((*draws, classes.transpose(1, 0, 2).resize(7))),
        "annotated": coco.map((scene["image"], scene["boxes"])),
        "aspects": shards.map(bucketed),
        "arithmetic": numbers.map(arithmetic),
        "comparisons": numbers.map(comparisons),
        "shapes": ids.map(shapes),
        "features": table.with_columns(**columns),
        "tables": table.drop("image").rename({"id": "key"}).map(table_features()),
        "tokenized": table.map(
            (
                col("text").tokenize("model", max_length=9),
                col("text").tokenize("model", pair=col("text")),
                col("text").token_type_ids("model", pair=col("text")),
            )
        ),
        "order": chosen.repeat().skip(2).take(20).enumerate(5),
        "ranks": shuffled.with_options(seed=1).split_by_rank(1, 4, even=False),
        "running": numbers.batch(4, True).unbatch().cache().prefetch().ignore_errors(),
        "joins": Dataset.zip({"a": shuffled, "b": shuffled.concatenate(Dataset.range(3))}),
        "mixture": Dataset.sample_from_datasets(halves, [3, 1], stop_on_empty_dataset=True),
        "chosen": Dataset.choose_from_datasets(halves, Dataset.range(2).repeat()).unique(),
        "windows": numbers.sliding_window(4, shift=2).rebatch([3, 1]),
        "runs": hr.read_image_folder("photos").select("label").sliding_window(2, by="label"),
        "weighted": stratified.sample([1, 3], 9).shuffle(4, blocks=2),
        "padded": ids.padded_batch(5, padding_values=-1),
        "buckets": ids.bucket_by_sequence_length("ids", [4, 8], [3, 2, 2]),
        "budget": ids.map(masked).batch_by_budget("input_ids", 40, sort_window=9, mask=True),
        "packed": ids.pack("ids", 8, "best_fit", eos=0),
        "packed_hf": ids.pack("ids", 8, eos=0, style="hf"),
        "packed_columns": ids.with_columns(labels=items).pack(
            ["ids", "labels"], 8, "whole", style="hf", truncate=True, boundaries=True
        ),
        "mixed": pairs.mixup(3, alpha=0.2).cutmix().mixup_or_cutmix(label_smoothing=0.1),
        "named": hr.read_csv("photos.csv").map(col("file").read_file("photos")),
        "members": hr.read_webdataset("captioned.tar").map(
            (col("json").parse_json({"score": "float32"}), col("npy").decode_npy())
        ),
        "files": Dataset.list_files(["sales/*.csv", "train/*.arrow"]),
        "arrow": hr.read_arrow("train", ["id", "text"]),
        "csv": hr.read_csv("sales", delimiter=","),
        "folder": hr.read_image_folder("photos"),
        "spectrograms": hr.read_audio_folder("sounds").map(spectrograms),
        "sounds": hr.read_audio_folder("sounds"),
        "json": hr.read_json("captions.json", ["image_id"], field="annotations"),
        "clips": hr.read_audio_folder("sounds").map(clips),
        "jsonl": hr.read_jsonl("chats", ["id"]),
        "megatron": hr.read_megatron("megatron/web_text_document"),
        "npy": hr.read_npy("features"),
        "text": hr.read_text("corpus"),
        "tfrecord": hr.read_tfrecord("data/train-00[01].tfrecord", features),
        "tokens": hr.read_tokens("train.bin", 512, "uint16"),
    }
