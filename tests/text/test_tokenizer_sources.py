"""Where a tokenizer comes from, and how plans, states and caches know it."""

import json
import pickle
import shutil

import pytest
from support.small_tokenizers import assert_same_ids, build, ids_of, random_texts
from tokenizers import Tokenizer, pre_tokenizers

import headrace as hr
from headrace import Dataset, col

TEXTS = random_texts(0, 12, ["<s>", "<new>"], lengths=[8])


def write(folder, tokenizer, **others):
    """Save a tokenizer or its JSON, and other JSON files by their stems."""
    folder.mkdir(exist_ok=True)
    document = tokenizer if isinstance(tokenizer, dict) else json.loads(tokenizer.to_str())
    for stem, value in {"tokenizer": document, **others}.items():
        (folder / f"{stem}.json").write_text(json.dumps(value, indent=1, ensure_ascii=False))
    return folder


def lines(folder):
    if not (folder / "lines.txt").exists():
        (folder / "lines.txt").write_text("the mill <new>\n" * 6)
    return hr.read_text(folder / "lines.txt")


def tokenized(folder, tokenizer):
    return lines(folder).map(col("text").tokenize(tokenizer))


def listed(rows):
    return [ids.tolist() for ids in rows]


def another():
    tokenizer = build("qwen")
    tokenizer.add_tokens(["<new>"])
    return tokenizer


def test_a_state_follows_the_contents_and_not_the_path(tmp_path):
    first = write(tmp_path / "first", build("qwen"))
    rows = iter(tokenized(tmp_path, first))
    next(rows)
    state = rows.state_dict()
    assert len(json.dumps(state)) < 2000

    moved = shutil.move(first / "tokenizer.json", tmp_path / "moved.json")
    for same in (moved, Tokenizer.from_file(str(moved))):
        resumed = iter(tokenized(tmp_path, same))
        resumed.load_state_dict(state)
        assert len(list(resumed)) == 5
    for other in (write(first, another()), another()):
        with pytest.raises(hr.StateError, match="tokenize"):
            iter(tokenized(tmp_path, other)).load_state_dict(state)


def test_a_cache_follows_the_contents_and_not_the_path(tmp_path):
    def cached(tokenizer):
        ids = listed(tokenized(tmp_path, tokenizer).cache(tmp_path / "cache"))
        return ids[0], {entry.name for entry in (tmp_path / "cache").glob("headrace-*")}

    ids, entries = cached(write(tmp_path / "first", build("qwen")))
    assert cached(write(tmp_path / "copy", build("qwen"))) == (ids, entries)
    changed, _ = cached(write(tmp_path / "first", another()))
    assert changed == another().encode("the mill <new>").ids != ids


def test_an_object_travels_in_plans_and_pickles_as_it_was(tmp_path):
    tokenizer = build("mistral")
    rows, wanted = tokenized(tmp_path, tokenizer), [tokenizer.encode("the mill <new>").ids] * 6
    tokenizer.add_tokens(["<new>"])
    assert listed(Dataset.from_json(rows.to_json())) == wanted
    assert listed(pickle.loads(pickle.dumps(rows))) == wanted
    assert "col('text').tokenize(tokenizer=<tokenizer>" in repr(rows)
    assert len(repr(col().tokenize(tokenizer))) < 100


def test_a_relative_path_survives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "model", build("bert")))
    plan = tokenized(tmp_path, "tokenizer.json").to_json()
    monkeypatch.chdir(tmp_path)
    assert listed(Dataset.from_json(plan))[0] == build("bert").encode("the mill <new>").ids


def test_a_files_added_tokens_are_numbered_as_the_reference_numbers_them(tmp_path):
    document = json.loads(another().to_str())
    tokens = document["added_tokens"]
    tokens[0]["id"] = 9999
    tokens += [tokens[0] | {"content": "a"}, tokens[0] | {"content": ""}, tokens[2] | {"id": 5}]
    tokens.reverse()
    write(tmp_path, document)
    assert_same_ids(TEXTS, Tokenizer.from_file(str(tmp_path / "tokenizer.json")), tmp_path)


@pytest.mark.parametrize("kind", ["qwen", "bert", "albert", "words"])
def test_an_old_file_need_not_name_its_model(kind, tmp_path):
    document = json.loads(build(kind).to_str())
    del document["model"]["type"], document["post_processor"]["type"]
    assert ids_of(TEXTS, write(tmp_path, document)) == ids_of(
        TEXTS, write(tmp_path / "new", build(kind))
    )


def split(pattern, **options):
    return {"type": "Split", "pattern": pattern, **options}


def marks(prepend, match):
    return {"type": "Metaspace", "replacement": "▁", "prepend": prepend, "whitespace_match": match}


GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
AT_MARKS = split({"String": "▁"}, behavior="MergedWithNext", invert=False)
BY_GPT2 = split({"Regex": {"pattern": GPT2, "syntax": "fancy_regex"}})
T5 = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])


@pytest.mark.parametrize(
    ("kind", "old", "pieces", "new"),
    [
        ("qwen", pre_tokenizers.ByteLevel(add_prefix_space=False), None, BY_GPT2),
        ("qwen", pre_tokenizers.ByteLevel(add_prefix_space=True), {"type": "PrefixSpace"}, BY_GPT2),
        ("mistral", None, marks("first", "only_space"), None),
        ("albert", T5, marks("always", "any_unicode"), AT_MARKS),
    ],
)
def test_a_file_of_tokenizers_1_gives_the_ids_of_its_older_form(kind, old, pieces, new, tmp_path):
    reference = build(kind)
    reference.pre_tokenizer = old or reference.pre_tokenizer
    document = json.loads(reference.to_str()) | {"version": "2.0", "role_to_token": None}
    document |= {"piece_normalizer": pieces, "pre_tokenizer": new}
    document["model"] |= {"byte_level": True} if new is BY_GPT2 else {}
    start, end = ({"ids": [reference.token_to_id(token)]} for token in ("<s>", "</s>"))
    single = [start, {"seq": "A"}, end]
    document["post_processor"] = {"single": single, "pair": [*single, {"seq": "B", "type_id": 1}]}
    assert_same_ids(TEXTS, reference, write(tmp_path, document))


def test_a_folders_configuration_is_applied_and_a_files_neighbours_are_not(tmp_path):
    new = {"content": "<new>", "normalized": False, "special": False}
    config = {"truncation_side": "left", "split_special_tokens": True, "pad_token": "<pad>"}
    write(tmp_path, build("qwen"), tokenizer_config=config | {"added_tokens_decoder": {"9": new}})
    assert_same_ids(TEXTS, build("qwen"), tmp_path / "tokenizer.json")
    reference = another()
    reference.encode_special_tokens = True
    reference.enable_truncation(12, direction="left")
    assert_same_ids(TEXTS, reference, tmp_path, max_length=12)


@pytest.mark.parametrize(
    ("kind", "key", "agreeing"),
    [
        ("qwen", "add_prefix_space", False),
        ("mistral", "add_prefix_space", True),
        ("llama2", "add_bos_token", True),
        ("llama2", "add_eos_token", True),
        ("bert", "do_lower_case", True),
        ("bert", "strip_accents", True),
    ],
)
def test_a_configuration_that_contradicts_the_file_is_refused(kind, key, agreeing, tmp_path):
    assert_same_ids(
        TEXTS, build(kind), write(tmp_path, build(kind), tokenizer_config={key: agreeing})
    )
    with pytest.raises(hr.PlanError, match=f"has {key}=.*Pass the tokenizer.json itself"):
        ids_of(TEXTS, write(tmp_path, build(kind), tokenizer_config={key: not agreeing}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "9.0"}, 'version "9.0"'),
        ({"spell_checker": {}}, '"spell_checker" is not supported'),
        ({"model": {"type": "Neural"}}, 'model: .*"Neural"'),
        ({"normalizer": {"type": "Stemmer"}}, 'normalizer "Stemmer"'),
        ({"normalizer": {"type": "NFC", "strict": True}}, 'normalizer: the key "strict"'),
        ({"model": {"type": "BPE", "greedy": True}}, 'model: the key "greedy"'),
        ({"pre_tokenizer": {"type": "Morphemes"}}, 'pre-tokenizer "Morphemes"'),
        ({"post_processor": {"type": "Rhyme"}}, 'post_processor: .*"Rhyme"'),
        ({"post_processor": {"type": "ByteLevel", "shout": True}}, '"shout" is not supported'),
        ({"post_processor": {"type": "BertProcessing"}}, "lacks some of its keys"),
        ({"added_tokens": [{"content": "a", "fuzzy": True}]}, '"fuzzy" is not supported'),
        ({"added_tokens": [{"content": c, "normalized": True} for c in ("<A>", "<a>")]}, "same"),
    ],
)
def test_a_part_that_is_lacking_is_refused_by_name(change, message, tmp_path):
    with pytest.raises(hr.PlanError, match=message):
        tokenized(tmp_path, write(tmp_path, json.loads(build("bert").to_str()) | change))


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("vocab.txt", "[PAD]\n", "has vocab.txt, but no tokenizer.json; pass transformers.Auto"),
        ("spiece.model", "\n\x0e", "has spiece.model, but no tokenizer.json"),
        ("tokenizer.json", '{"model": {"voc', "damaged or cut short"),
        ("tokenizer.json", "", "not a tokenizer.json"),
        ("tokenizer.json", '{"vocab_size": 9}', "not a tokenizer.json"),
        ("tokenizer.json", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_folder_without_a_tokenizer_gets_its_cure(name, contents, message, tmp_path):
    (tmp_path / name).write_text(contents)
    with pytest.raises(hr.PlanError, match=message):
        tokenized(tmp_path, tmp_path)


def test_what_is_not_a_tokenizer_gets_its_cure(tmp_path):
    class InPython:
        def pre_tokenize(self, text):
            pass

    custom = build("words")
    custom.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(InPython())
    cures = [("gpt2", "from_pretrained"), (None, "Pass a tokenizer.json"), (custom, "in Python")]
    for given, message in cures:
        with pytest.raises(hr.PlanError, match=message):
            tokenized(tmp_path, given)
