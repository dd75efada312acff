"""Pre-trains a small GPT-2 from raw JSON Lines, with no preprocessing job."""

import argparse
import json
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, TrainingArguments

import headrace as hr
from headrace.hf import Trainer


def main(files: list[str], name: str, steps: int, length: int, output: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)

    rows = (
        hr.read_jsonl(files, columns=["text"], shuffle_files=True)
        .shuffle(10_000)
        .map({"input_ids": hr.col("text").tokenize(tokenizer)})
        .pack("input_ids", length, eos=tokenizer.eos_token_id, style="hf")
        .shuffle(1_000)
    )

    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(name, n_layer=2, n_embd=64, n_head=2)
    arguments = TrainingArguments(
        output,
        max_steps=steps,
        per_device_train_batch_size=4,
        learning_rate=3e-3,
        logging_steps=max(1, steps // 10),
        use_cpu=not torch.cuda.is_available(),
    )
    model = AutoModelForCausalLM.from_config(config)  # type: ignore[no-untyped-call]
    trainer = Trainer(model, arguments, train_dataset=rows)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    print(f"Loss: from {losses[0]:.3f} to {losses[-1]:.3f}")


def write_sample(path: Path) -> str:
    """The paragraphs that Python's `help()` shows."""
    paragraphs = [paragraph for topic in topics.values() for paragraph in topic.split("\n\n")]
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in paragraphs))
    return str(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help='lines like {"text": ...}; default: a sample')
    parser.add_argument("--model", default="openai-community/gpt2", help="gives the tokenizer")
    parser.add_argument("--steps", type=int, default=100, help="default: 100")
    parser.add_argument("--length", type=int, default=128, help="tokens in a row; default: 128")
    parser.add_argument("--output", help="a folder for checkpoints; default: none are kept")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = options.files or [write_sample(Path(folder, "manual.jsonl"))]
        main(files, options.model, options.steps, options.length, options.output or folder)
