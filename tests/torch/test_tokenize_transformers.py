"""tokenize takes a tokenizer of transformers, and reads a folder as that library does."""

import json
import shutil

from support import hub_models
from support.small_tokenizers import ids_of, random_texts
from transformers import AutoTokenizer

TEXTS = random_texts(0, 100, ["[SEP]", "<new>", "<NEW>", "<end>", "<extra>"])


def test_an_object_brings_its_later_settings_and_tokens():
    tokenizer = AutoTokenizer.from_pretrained(hub_models.folder("all-MiniLM-L6-v2"))
    tokenizer("This call leaves its truncation in the backend.", truncation=True, max_length=4)
    tokenizer.add_tokens(["<new>"])
    tokenizer.truncation_side, tokenizer.split_special_tokens = "left", True
    whole, cut = ids_of(TEXTS, tokenizer), ids_of(TEXTS, tokenizer, max_length=9)
    assert whole == tokenizer(TEXTS)["input_ids"]
    assert cut == tokenizer(TEXTS, truncation=True, max_length=9)["input_ids"]


def test_a_folders_older_files_add_their_tokens(tmp_path):
    folder = shutil.copytree(hub_models.folder("bert-base-cased"), tmp_path / "model")
    special = {"eos_token": "<end>", "additional_special_tokens": ["<extra>"]}
    (folder / "special_tokens_map.json").write_text(json.dumps(special))
    (folder / "added_tokens.json").write_text(json.dumps({"<new>": 28996}))
    assert ids_of(TEXTS, folder) == AutoTokenizer.from_pretrained(folder)(TEXTS)["input_ids"]
