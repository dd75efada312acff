"""Feeds whisper-tiny from shards: transcribes them, and with --steps also fine-tunes on them."""

import argparse
import io
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import headrace as hr

RATE = 16_000
SENTENCES = [
    "Please open the window and close the door.",
    "She went to the market to buy some apples.",
    "We will meet at the station tomorrow morning.",
    "The river turns the wheel of the old mill.",
    "My brother is reading a book about history.",
    "There are seven days in a week.",
]


def transcribe(shards: list[str], member: str, model: Any, processor: Any, clips: int) -> None:
    """Print what the model hears in our features, and in those of its own feature extractor."""

    def heard(features: torch.Tensor) -> list[str]:
        ids = model.generate(features.to(model.device), language="en", task="transcribe")
        return [text.strip() for text in processor.batch_decode(ids, skip_special_tokens=True)]

    audio = hr.col(member).decode_audio(RATE)
    rows = hr.read_webdataset(shards).take(clips)
    rows = rows.map((audio.whisper_features(model.config.num_mel_bins), audio, hr.col("txt")))
    same = count = 0
    for features, samples, texts in rows.padded_batch(8):
        own = processor(list(samples), sampling_rate=RATE, return_tensors="pt").input_features
        ours, theirs = heard(torch.from_numpy(features)), heard(own)
        for said, our_text, their_text in zip(texts, ours, theirs, strict=True):
            print(f"Said:  {said}\nHeard: {our_text}")
            same, count = same + (our_text == their_text), count + 1
    print(f"{same} of {count} transcripts are those of the model's own feature extractor.")


def fine_tune(shards: list[str], member: str, model: Any, processor: Any, steps: int) -> None:
    processor.tokenizer.set_prefix_tokens(language="en", task="transcribe")
    features = hr.col(member).decode_audio(RATE).whisper_features(model.config.num_mel_bins)
    labels = hr.col("txt").tokenize(processor.tokenizer)[1:]  # The model adds the first token.
    batches = (
        hr.read_webdataset(shards, shuffle_files=True)
        .filter(hr.col(member).audio_duration() <= 30)  # Whisper hears no more than that.
        .shuffle(1000)
        .repeat()
        .map({"input_features": features, "labels": labels.cast("int64")})
        .padded_batch(2, padding_values={"labels": -100})
        .take(steps)
    )
    optimizer, losses = torch.optim.AdamW(model.train().parameters(), lr=1e-5), []
    for batch in batches.to_torch(device=model.device):
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    print(f"Loss: from {losses[0]:.3f} to {losses[-1]:.3f}")


def write_sample(folder: Path) -> str:
    """Two shards of `N.wav` and `N.txt` pairs, spoken by espeak-ng at 22,050 Hz."""
    if not shutil.which("espeak-ng"):
        raise SystemExit("Give some shards, or for a sample run: sudo apt install espeak-ng")
    for number, sentence in enumerate(SENTENCES):
        wav = folder / "spoken.wav"
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", wav, sentence], check=True)
        with tarfile.open(folder / f"speech-{number % 2}.tar", "a") as shard:
            for extension, data in ("wav", wav.read_bytes()), ("txt", sentence.encode()):
                entry = tarfile.TarInfo(f"{number}.{extension}")
                entry.size = len(data)
                shard.addfile(entry, io.BytesIO(data))
    return str(folder / "speech-*.tar")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shards", nargs="*", help="tar files of audio and .txt; default: a sample")
    parser.add_argument("--member", default="wav", help="the audio files' extension")
    parser.add_argument("--model", default="openai/whisper-tiny")
    parser.add_argument("--clips", type=int, default=8, help="how many to transcribe")
    parser.add_argument("--steps", type=int, default=0)
    args = parser.parse_args()

    processor = WhisperProcessor.from_pretrained(args.model)
    model: Any = WhisperForConditionalGeneration.from_pretrained(args.model)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    with tempfile.TemporaryDirectory() as folder:
        shards = args.shards or [write_sample(Path(folder))]
        transcribe(shards, args.member, model, processor, args.clips)
        if args.steps:
            fine_tune(shards, args.member, model, processor, args.steps)


if __name__ == "__main__":
    main()
