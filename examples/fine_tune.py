"""Fine-tunes SmolLM2-135M-Instruct on chats, packed whole, with a loss on the replies alone."""

import argparse
import json
import random
import tempfile
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainingArguments

import headrace as hr
from headrace.hf import Trainer

QUESTION = "What is 31 plus 11?"


def main(files: list[str], name: str, steps: int, length: int, rate: float, output: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(name)

    rows = (
        hr.read_jsonl(files, shuffle_files=True)
        .shuffle(10_000)
        .tokenize_chat("messages", tokenizer, max_length=length)
        .pack(["input_ids", "labels"], length, strategy="whole", style="hf")
    )

    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    arguments = TrainingArguments(
        output,
        max_steps=steps,
        per_device_train_batch_size=2,
        learning_rate=rate,
        logging_steps=max(1, steps // 10),
        use_cpu=not torch.cuda.is_available(),
    )
    before = answer(model, tokenizer)
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    print(f"Loss: from {losses[0]:.3f} to {losses[-1]:.3f}")
    print(f"{QUESTION}\n  Before: {before!r}\n  After: {answer(model, tokenizer)!r}")


def answer(model: Any, tokenizer: Any) -> str:
    chat = [{"role": "user", "content": QUESTION}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    ids = model.eval().generate(**prompt.to(model.device), max_new_tokens=24, do_sample=False)
    return str(tokenizer.decode(ids[0, prompt["input_ids"].shape[1] :]))


def write_sample(path: Path) -> str:
    """Chats that teach the model to restate a sum in JSON."""
    rng = random.Random(0)
    with path.open("w") as file:
        for _ in range(500):
            a, b = rng.randrange(30), rng.randrange(30)
            messages = [
                {"role": "user", "content": f"What is {a} plus {b}?"},
                {"role": "assistant", "content": json.dumps({"add": [a, b]})},
            ]
            print(json.dumps({"messages": messages}), file=file)
    return str(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help='lines like {"messages": ...}; default: a sample')
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=10, help="default: 10")
    parser.add_argument("--length", type=int, default=256, help="tokens in a row; default: 256")
    parser.add_argument("--rate", type=float, default=1e-4, help="of learning; default: 1e-4")
    parser.add_argument("--output", help="a folder for checkpoints; default: none are kept")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = options.files or [write_sample(Path(folder, "sums.jsonl"))]
        output = options.output or folder
        main(files, options.model, options.steps, options.length, options.rate, output)
