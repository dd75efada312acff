"""headrace.hf.Trainer. hf_runs.py has the checks that also run on two ranks."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import hf_runs
import numpy as np
import pyarrow as pa
import pytest
import torch
import transformers
from hf_runs import flat, numbers, train, trainer
from support import numbered_files, pages
from support.launch import torchrun
from tokenizers import Tokenizer, models, pre_tokenizers

import headrace as hr
from headrace.hf._shares import training_share


@pytest.fixture
def folder(tmp_path):
    hf_runs.write_files(tmp_path)
    return tmp_path


def tokenizer_of(**tokens):
    words = ["</s>", "<pad>", "<mask>", "?", "the", "mill", "race"]
    inner = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, unk_token="?"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="</s>", **tokens)


def batches(log):
    return [batch for _, step in log for batch in step]


@pytest.mark.parametrize(
    "check",
    [
        hf_runs.check_epochs,
        hf_runs.check_evaluation,
        hf_runs.check_language_model,
        hf_runs.check_resuming_between_epochs,
        hf_runs.check_resuming_seeks,
    ],
)
def test_on_one_rank(check, folder):
    check(folder)


@pytest.mark.parametrize("name", hf_runs.RESUMED)
def test_resuming_at_any_step_twice_over_gives_an_unbroken_run(name, folder):
    hf_runs.check_resuming(folder, name)


def test_on_two_ranks_which_are_then_killed_and_resumed_on_one(folder):
    train(folder / "alone", numbers(8), num_train_epochs=2, save_strategy="epoch")
    status, output = torchrun(Path(__file__).parent / "jobs" / "hf_trainer.py", folder)
    assert status != 0 and (folder / "seen-1").exists(), output
    assert "PipelineWarning" not in output, output
    before = flat([json.loads((folder / f"seen-{rank}").read_text()) for rank in (0, 1)])
    shuffled = hr.Dataset.range(24).shuffle().map({"n": hr.col()})
    checkpoint = folder / "killed" / "checkpoint-3"
    log, _ = train(folder / "killed", shuffled, checkpoint, num_train_epochs=1)
    assert sorted(before + flat(batches(log))) == list(range(24))


@pytest.mark.parametrize(
    "settings",
    [
        {"num_train_epochs": 2, "gradient_accumulation_steps": 3},
        {"num_train_epochs": 1.5, "dataloader_drop_last": True},
        {"num_train_epochs": 0.5, "gradient_accumulation_steps": 2},
        {"max_steps": 9},
    ],
)
def test_steps_are_those_of_a_list_with_or_without_a_length(settings, folder):
    rows = [{"n": n, "unused": "text"} for n in range(hf_runs.ROWS)]
    expected, _ = train(folder, rows, train_sampling_strategy="sequential", **settings)
    assert train(folder, numbers(), **settings)[0] == expected
    assert train(folder, hr.Dataset.from_generator(lambda: iter(rows)), **settings)[0] == expected


def test_an_unseeded_shuffle_follows_the_trainers_seed(folder):
    def order(options=None, **settings):
        rows = hr.Dataset.range(30).shuffle().map({"n": hr.col()}).with_options(seed=options)
        return train(folder, rows, num_train_epochs=1, **settings)[0]

    assert order(seed=1) == order(seed=1) == order(seed=2, data_seed=1) != order(seed=2)
    assert order(5, seed=1) == order(5, seed=2)


def test_an_epoch_that_a_callback_ends_is_not_resumed(folder):
    class Stop(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **others):
            control.should_epoch_stop = state.global_step == 2

    settings = {"callbacks": [Stop()], "num_train_epochs": 2, "save_strategy": "epoch"}
    whole, _ = train(folder, numbers(), **settings)
    assert train(folder, numbers(), folder / "checkpoint-2", **settings)[0] == whole[2:]


def test_a_checkpoint_on_a_signal_keeps_the_batches_of_its_unfinished_step(folder):
    whole, _ = train(folder, numbers(), max_steps=5)
    run = trainer(folder, numbers(), max_steps=5, enable_jit_checkpoint=True)
    (manager,) = [
        c.jit_manager for c in run.callback_handler.callbacks if hasattr(c, "jit_manager")
    ]

    class Signal(transformers.TrainerCallback):
        def on_step_begin(self, args, state, control, **others):
            manager.is_checkpoint_requested = state.global_step == 2

    run.add_callback(Signal())
    run.train()
    assert train(folder, numbers(), folder / "checkpoint-2", max_steps=5)[0] == whole[2:]


def test_a_checkpoint_that_does_not_fit_names_the_way_on(folder):
    train(folder, numbers(), max_steps=9, save_strategy="steps", save_steps=8)
    checkpoint, settings = folder / "checkpoint-8", {"max_steps": 10}
    with pytest.raises(hr.StateError, match=r"range\(0, 13.*ignore_data_skip"):
        train(folder, numbers(20), checkpoint, **settings)
    log, _ = train(folder, numbers(20), checkpoint, ignore_data_skip=True, **settings)
    assert log == [(1, [[0, 1]]), (1, [[2, 3]])]
    (checkpoint / "headrace_state_0.json").unlink()
    with pytest.raises(hr.StateError, match=r"headrace_state_0.json is missing.*ignore_data_skip"):
        train(folder, numbers(), checkpoint, **settings)


@pytest.mark.parametrize("step", [2, 4])
def test_a_checkpoint_goes_on_with_a_longer_take_and_another_batch_size(step, folder):
    def rows(count):
        return numbers(40).shuffle(seed=1).repeat().take(count)

    first, _ = train(folder, rows(8), num_train_epochs=1, save_strategy="steps", save_steps=2)
    settings = {"num_train_epochs": 1, "per_device_train_batch_size": 3}
    rest, _ = train(folder, rows(21), folder / f"checkpoint-{step}", **settings)
    unbroken, _ = train(folder, rows(21), **settings)
    assert flat(batches(first[:step] + rest)) == flat(batches(unbroken))
    assert len(flat(batches(rest[:1]))) == 3

    saved = folder / f"checkpoint-{step}" / "headrace_state_0.json"
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"world_size": 2}))
    with pytest.raises(hr.StateError, match="another number of ranks.*take"):
        train(folder, rows(21), saved.parent, **settings)


def test_a_stored_position_resumes(folder):
    """Releases wrote the files in stored/, so never write them again."""
    rows = hr.Dataset.range(9).shuffle().map({"n": hr.col()})
    train(folder, rows, max_steps=7, save_strategy="steps")
    stored = Path(__file__).parent / "stored" / "headrace_state_0.json"
    shutil.copy(stored, folder / "checkpoint-7")
    log, _ = train(folder, rows, folder / "checkpoint-7", max_steps=10)
    assert batches(log) == [[6, 0], [7, 2], [5]]


@pytest.mark.filterwarnings("ignore:filter.* follows split_by_rank")
@pytest.mark.parametrize("blocks", [None, 6])
@pytest.mark.parametrize("filtered", [False, True])
def test_each_rank_draws_on_all_of_the_sorted_files_that_are_shuffled(filtered, blocks, tmp_path):
    read, shares = numbered_files.write(tmp_path, "jsonl", [60, 60]), []
    for rank in range(2):
        rows = read().shuffle(24 if blocks else None, seed=0, blocks=blocks)
        share = training_share(rows.filter(hr.col("n") >= 0) if filtered else rows, rank, 2)
        assert [step.op for step in share._step.steps()][1:3] == ["shuffle", "split_by_rank"]
        shares.append(numbered_files.numbers(share))
    assert sorted(shares[0] + shares[1]) == list(range(120))
    assert [{n // 60 for n in share} for share in shares] == [{0, 1}] * 2


def test_what_cannot_be_split_or_batched_is_refused_with_its_cure(folder):
    shifted = hf_runs.files(folder).pack("ids", 8, labels=True)
    for dataset, cure in [
        (numbers().batch(2), "is batched"),
        (hf_runs.files(folder).split_by_rank(0, 2), "Leave that step out"),
        (shifted, 'style="hf"'),
    ]:
        with pytest.raises(hr.PlanError, match=cure):
            train(folder, dataset)
        with pytest.raises(hr.PlanError, match=cure):
            trainer(folder).predict(dataset)
    with pytest.raises(hr.PlanError, match="repeats for ever"):
        trainer(folder).evaluate(numbers().repeat())
    with pytest.raises(ValueError, match="max_steps"):
        trainer(folder, numbers().repeat())
    with pytest.raises(hr.PlanError, match="too few rows"):
        train(folder, numbers().filter(hr.col("n") < 0))


def test_collators_get_what_they_would_from_a_list_of_rows(folder):
    rows = [
        {"input_ids": [4, 5, 6, 4][: 1 + n], "labels": [1, 0, 1, 1][: 1 + n], "text": None}
        for n in range(4)
    ]
    narrow = pa.list_(pa.int16())
    schema = pa.schema({"input_ids": narrow, "labels": narrow, "text": pa.string()})
    dataset = hr.Dataset.from_arrow(pa.Table.from_pylist(rows, schema))
    tokenizer = tokenizer_of(pad_token="<pad>")
    for collator in (
        transformers.DataCollatorForSeq2Seq(tokenizer),
        transformers.DataCollatorForTokenClassification(tokenizer),
        transformers.DataCollatorWithFlattening(),
    ):
        run = trainer(folder, parts={"data_collator": collator})
        for got, expected in zip(*map(run.get_test_dataloader, (dataset, rows)), strict=True):
            torch.testing.assert_close(dict(got), dict(expected))

    arrays = {
        "n": np.ones((2, 3)),
        "label": np.ones(2, np.int32),
        "extra": np.ones((2, 2, 2), "i2"),
    }
    run = trainer(folder, remove_unused_columns=False)
    (batch,) = run.get_test_dataloader(hr.Dataset.from_tensor_slices(arrays))
    dtypes = {name: tensor.dtype for name, tensor in batch.items()}
    assert dtypes == {"n": torch.float32, "labels": torch.int64, "extra": torch.int64}


def test_no_collator_lets_packed_documents_see_each_other(folder):
    documents = [[*hf_runs.document(n)[1:], 20, n + 3] for n in range(1, 7)]
    rows = hr.Dataset.from_arrow(pa.table({"ids": documents})).pack(
        "ids", 16, "best_fit", style="hf"
    )
    model, padding = hf_runs.causal_model(), tokenizer_of(pad_token="<pad>")
    expected = hf_runs.loss_apart(model, documents).item()
    for parts in (
        {"processing_class": tokenizer_of()},
        {"data_collator": transformers.DataCollatorForLanguageModeling(padding, mlm=False)},
        {"data_collator": transformers.DataCollatorForSeq2Seq(padding)},
    ):
        loss = trainer(folder, model=model, parts=parts).evaluate(rows)["eval_loss"]
        assert loss == pytest.approx(expected, 1e-5)
    flattening = {"data_collator": transformers.DataCollatorWithFlattening()}
    with pytest.raises(hr.PlanError, match="need no collator"):
        trainer(folder, model=model, parts=flattening).evaluate(rows)
    with pytest.raises(hr.PlanError, match="would attend to each other"):
        trainer(folder, rows, hf_runs.causal_model("bloom", "eager")).train()


def test_the_examples_of_the_manual_run(monkeypatch):
    """Tiny models stand in for those of the Hub."""
    shape = {"vocab_size": 8, "dim": 8, "hidden_dim": 8, "n_layers": 1, "n_heads": 1}
    stand_ins = {
        transformers.AutoTokenizer: lambda _: tokenizer_of(pad_token="<pad>"),
        transformers.AutoModelForCausalLM: lambda _: transformers.GPT2LMHeadModel(
            transformers.GPT2Config(vocab_size=8, n_embd=8, n_layer=1, n_head=1)
        ),
        transformers.AutoModelForSequenceClassification: lambda _, **named: (
            transformers.DistilBertForSequenceClassification(
                transformers.DistilBertConfig(**shape, **named)
            )
        ),
    }
    for auto, stand_in in stand_ins.items():
        monkeypatch.setattr(auto, "from_pretrained", stand_in)
    names = {}
    with pages.among_sample_files():
        Path("data/test").symlink_to("train")
        for code in pages.run_by(__file__, "docs/trainers/hugging_face.md"):
            exec(code.replace("1000", "2"), names)
    assert names["logits"].shape == (12, 2)
    assert names["trainer"].state.global_step == 2
    assert names["loss"].isfinite()


def test_only_headrace_hf_imports_transformers():
    code = "import sys, headrace; sys.exit('transformers' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(hr.__file__).parents[1])
