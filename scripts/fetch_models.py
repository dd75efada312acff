"""Downloads the tokenizers and models that tests and benchmarks use: fetch_models.py FOLDER."""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

MODELS = [
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "openai-community/gpt2",
    "openai/whisper-tiny",
    "sentence-transformers/all-MiniLM-L6-v2",
]
# The last marks a folder as whole.
FILES = ["config.json", "tokenizer_config.json", "tokenizer.json"]
# Of the models that are run.
MORE_FILES = {
    "openai/whisper-tiny": [
        "generation_config.json",
        "preprocessor_config.json",
        "model.safetensors",
    ]
}


def main(root: Path) -> None:
    for model in MODELS:
        folder = root / model.partition("/")[2]
        if (folder / FILES[-1]).exists():
            continue
        try:
            for name in MORE_FILES.get(model, []) + FILES:
                hf_hub_download(model, name, local_dir=folder)
        except (EntryNotFoundError, HfHubHTTPError) as error:
            print(f"{model} was not fetched, so its tests are skipped: {error}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
