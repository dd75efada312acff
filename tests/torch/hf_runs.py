"""Runs of headrace.hf.Trainer and their checks, which hold on one rank or on several."""

import atexit
import functools
import gc
import itertools
import math
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import torch
import torch.distributed as dist
import transformers
from accelerate.utils import gather_object

import headrace as hr
import headrace.hf

ROWS = 13

# Each train() collects garbage, which would walk through all that the imports have made.
gc.freeze()
atexit.register(gc.unfreeze)


def document(n):
    """Every token tells its document."""
    return [n + 1] * (2 + n * 3 % 5)


def write_files(folder):
    for part, numbers in enumerate([range(4), range(4, ROWS)]):
        columns = {"n": list(numbers), "ids": [document(n) for n in numbers]}
        pyarrow.parquet.write_table(pa.table(columns), folder / f"{part}.parquet", row_group_size=2)


def files(folder, **arguments):
    return hr.read_parquet(folder / "*.parquet", **arguments)


def numbers(count=ROWS):
    return hr.Dataset.range(count).map({"n": hr.col()})


class Numbers(torch.nn.Module):
    """Notes its batches. A row's logit is its number, and so is its loss in evaluation."""

    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(4)), []

    def forward(self, n=None, input_ids=None, position_ids=None, labels=None):
        values = n if input_ids is None else input_ids
        self.seen.append(values.tolist())
        scale = torch.nn.functional.dropout(self.weight).mean() if self.training else 1
        return {"loss": values.float().mean() * scale, "logits": values}


def causal_model(kind="llama", attention="sdpa"):
    torch.manual_seed(0)
    shape = {"vocab_size": 32, "initializer_range": 0.5, "bos_token_id": 0, "eos_token_id": 0}
    config = {
        "llama": lambda: transformers.LlamaConfig(
            hidden_size=16, intermediate_size=8, num_hidden_layers=2, num_attention_heads=2, **shape
        ),
        "gpt2": lambda: transformers.GPT2Config(
            n_embd=16, n_layer=2, n_head=2, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, **shape
        ),
        "bloom": lambda: transformers.BloomConfig(hidden_size=16, n_layer=1, n_head=2, **shape),
        "neo": lambda: transformers.GPTNeoConfig(
            hidden_size=16, num_layers=1, num_heads=2, attention_types=[[["global"], 1]], **shape
        ),
    }[kind]()
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention)


def loss_apart(model, documents):
    """The mean loss of a token, with each document run by itself."""
    total = 0
    for ids in documents:
        logits = model(input_ids=torch.tensor([ids])).logits[0, :-1]
        total += torch.nn.functional.cross_entropy(logits, torch.tensor(ids[1:]), reduction="sum")
    return total / sum(len(ids) - 1 for ids in documents)


def arguments(folder, **settings):
    usual = {
        "per_device_train_batch_size": 2,
        "per_device_eval_batch_size": 2,
        "save_strategy": "no",
        "learning_rate": 0.01,
        "dataloader_pin_memory": False,
        "disable_tqdm": True,
        "report_to": [],
        "use_cpu": True,
    }
    return transformers.TrainingArguments(str(folder), **usual | settings)


def trainer(folder, train=None, model=None, parts=(), **settings):
    made = headrace.hf.Trainer(
        model or Numbers(), arguments(folder, **settings), train_dataset=train, **dict(parts)
    )
    made.remove_callback(transformers.PrinterCallback)
    return made


def world_size():
    return dist.get_world_size() if dist.is_initialized() else 1


def flat(nested):
    return [x for part in nested for x in flat(part)] if isinstance(nested, list) else [nested]


class Killed(Exception):
    pass


class Steps(transformers.TrainerCallback):
    """Notes the epoch and the model's batches at each step, and can end the run within a step."""

    def __init__(self, killed_after=None):
        self.killed_after, self.log, self.epoch = killed_after, [], None

    def on_pre_optimizer_step(self, args, state, control, **others):
        if state.global_step == self.killed_after:
            raise Killed

    def on_step_end(self, args, state, control, model, **others):
        self.log.append((math.ceil(state.epoch) - 1, model.seen))
        model.seen = []


def train(folder, dataset, resume=None, killed_after=None, callbacks=(), **settings):
    """Return the log of a new Trainer's steps, and its final weights."""
    steps = Steps(killed_after)
    run = trainer(folder, dataset, parts={"callbacks": [steps, *callbacks]}, **settings)
    try:
        run.train(resume and str(resume))
    except Killed:
        assert killed_after is not None
    run.accelerator.wait_for_everyone()
    return steps.log, run.model.weight.tolist()


def epochs_of(log):
    """Return what all the ranks together saw in each epoch."""
    logs = gather_object([log])
    assert len({len(own) for own in logs}) == 1
    return [
        flat([batches for own in logs for at, batches in own if at == epoch])
        for epoch in range(log[-1][0] + 1)
    ]


def packed(folder):
    return files(folder, shuffle_files=True).shuffle(4).pack("ids", 8, "best_fit", style="hf")


def in_lanes():
    """Packed rows, of which each of four lanes has about nine."""
    numbers = hr.Dataset.range(48).with_options(seed=0)
    share = numbers.split_by_rank(lanes=4).filter(hr.col() % 7 != 0).shuffle(4)
    return share.map(lambda n: {"ids": np.full(2 + n % 3, n)}).pack("ids", 4, style="hf")


# A dataset, and the arguments to train on it with.
RESUMED = {
    "a length": (lambda _: hr.Dataset.range(9).shuffle().map({"n": hr.col()}), {}),
    "a length, accumulating": (
        lambda _: hr.Dataset.range(ROWS).shuffle().map({"n": hr.col()}),
        {"gradient_accumulation_steps": 2, "dataloader_drop_last": True},
    ),
    "packed, counted": (packed, {}),
    "packed, max_steps": (packed, {"max_steps": 5, "gradient_accumulation_steps": 2}),
    "filtered, max_steps": (
        lambda folder: files(folder, shuffle_files=True).filter(hr.col("n") % 3 > 0).shuffle(4),
        {"max_steps": 6},
    ),
    "endless": (lambda folder: packed(folder).repeat(), {"max_steps": 4}),
}


def check_resuming(folder, name):
    """Kill and resume at every step, and again one or two steps on."""
    build, own = RESUMED[name]
    settings = {"num_train_epochs": 2, **own}
    saving = {"save_strategy": "steps", "save_steps": 1, **settings}
    out = folder / name
    whole, weights = train(out / "whole", build(folder), **saving)
    assert len(whole) == own.get("max_steps", len(whole)) > 1
    for first in range(1, len(whole) + 1):
        second, again = min(first + 1 + first % 2, len(whole)), out / str(first)
        checkpoint = out / "whole" / f"checkpoint-{first}"
        log, _ = train(again, build(folder), checkpoint, second, **saving)
        if second > first:
            checkpoint = again / f"checkpoint-{second}"
        rest, final = train(again, build(folder), checkpoint, **settings)
        assert (log + rest, final) == (whole[first:], weights), (name, first)


def check_resuming_between_epochs(folder):
    for name in ("a length", "packed, counted", "filtered, max_steps"):
        build, own = RESUMED[name]
        out, settings = folder / "epochs" / name, {"num_train_epochs": 2, **own}
        whole, weights = train(out, build(folder), save_strategy="epoch", **settings)
        first = min(int(path.name.split("-")[1]) for path in out.iterdir())
        assert 0 < first < len(whole)
        resumed = train(out, build(folder), out / f"checkpoint-{first}", **settings)
        assert resumed == (whole[first:], weights), name


def check_resuming_seeks(folder):
    calls = []

    def load(n):
        calls.append(int(n))
        return {"n": n}

    def run(*resume):
        dataset = hr.Dataset.range(40).map(load).filter(hr.col("n") >= 0)
        return train(folder / "seeks", dataset, *resume, save_strategy="steps", save_steps=8)[0]

    train_steps = len(run())
    calls.clear()
    log = run(folder / "seeks" / f"checkpoint-{train_steps // 8 * 8}")
    # Nor are the epochs counted again.
    assert sorted(calls) == sorted(flat([batches for _, batches in log])) != []


def check_epochs(folder):
    """Each row comes once in each epoch, but for fewer than one a rank, and in a new order."""
    read = []

    def note(rows):
        read.extend(np.atleast_1d(rows["n"]).tolist())
        return {"n": rows["n"]}

    datasets = {
        "indexed": hr.Dataset.range(ROWS).shuffle().map({"n": hr.col()}).map(note),
        "files": files(folder, shuffle_files=True).map(note).shuffle(5),
        "batched function": files(folder, shuffle_files=True).batch(3).map(note).unbatch(),
        "own split": files(folder, shuffle_files=True).split_by_rank().map(note),
        "joined": numbers(6).concatenate(hr.Dataset.range(6, ROWS).map({"n": hr.col()})).shuffle(),
        "disk cache": files(folder).select("n").cache(folder / "cache").shuffle(),
    }
    for name, dataset in datasets.items():
        read.clear()
        log, _ = train(folder, dataset, num_train_epochs=2)
        first, second = epochs = epochs_of(log)
        for seen in epochs:
            assert len(set(seen)) == len(seen) == ROWS - ROWS % world_size(), name
        assert first != second, name
        assert set(read) <= set(flat([batches for _, batches in log])), name

    log, _ = train(folder, packed(folder), num_train_epochs=2)
    for seen in epochs_of(log):
        kept = sorted(set(seen) - {0})
        assert sorted(t for t in seen if t) == flat([document(t - 1) for t in kept])
        assert len(kept) == ROWS or (world_size() > 1 and len(kept) > ROWS // 2)

    # All of these rows lie in the run of records that rank 0 would read.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*every rank reads everything")
        log, _ = train(folder, files(folder).filter(hr.col("n") < 6), num_train_epochs=1)
    assert sorted(epochs_of(log)[0]) == list(range(6))

    log, _ = train(folder, numbers(4).repeat().take(12), num_train_epochs=1)
    assert sorted(epochs_of(log)[0]) == sorted([0, 1, 2, 3] * 3)


def check_evaluation(folder):
    """Each row is predicted once and in order, even if a rank has fewer rows or none."""
    datasets = {
        **{str(count): numbers(count) for count in (1, 2, 3, 4, 5, 7)},
        "woven files": files(folder, cycle_length=2),
        "filtered": files(folder).filter(hr.col("n") > 5),
        "shuffled": hr.Dataset.range(9).shuffle(seed=1).map({"n": hr.col()}),
    }
    datasets = {name: rows.with_columns(labels=hr.col("n")) for name, rows in datasets.items()}
    expected = {name: [int(row["n"]) for row in rows] for name, rows in datasets.items()}
    parts = {
        "eval_dataset": datasets | {"list": [{"n": 3, "labels": 3}] * 4},
        "compute_metrics": lambda got: {"rows": got.predictions.tolist(), "of": len(got.losses)},
    }
    run = trainer(folder, parts=parts, include_for_metrics=["loss"])
    metrics = run.evaluate()
    assert metrics["eval_list_rows"] == [3] * 4
    for name, rows in expected.items():
        assert (metrics[f"eval_{name}_rows"], metrics[f"eval_{name}_of"]) == (rows, len(rows))
        assert metrics[f"eval_{name}_loss"] == pytest.approx(np.mean(rows)), name
        output = run.predict(datasets[name])
        assert output.predictions.tolist() == output.label_ids.tolist() == rows
    assert "eval_loss" not in run.evaluate(numbers(0))

    batches = []

    def by_batch(got, compute_result):
        batches.append(got.predictions.tolist())
        return {"rows": flat(batches)} if compute_result else {}

    run = trainer(folder, parts={"compute_metrics": by_batch}, batch_eval_metrics=True)
    assert run.evaluate(datasets["5"])["eval_rows"] == expected["5"]


def check_language_model(folder):
    """The losses are those of the documents apart, however they are packed, padded and dealt."""
    documents = [[(n * 7 + i * i) % 31 + 1 for i in range(2 + n * 3 % 5)] for n in range(9)]
    source = hr.Dataset.from_arrow(pa.table({"input_ids": documents}))
    rows = source.pack("input_ids", 8, "best_fit", style="hf")

    def pad(rows):
        stack = functools.partial(torch.nn.utils.rnn.pad_sequence, batch_first=True)
        ids = [torch.tensor(row["input_ids"]) for row in rows]
        return {"input_ids": stack(ids), "labels": stack(ids, padding_value=-100)}

    for kind, (dataset, collator) in itertools.product(
        ("llama", "gpt2"), [(rows, None), (source, pad)]
    ):
        model = causal_model(kind)
        run = trainer(folder, model=model, parts={"data_collator": collator}, use_cache=True)
        expected = loss_apart(model, documents).item()
        assert run.evaluate(dataset)["eval_loss"] == pytest.approx(expected, 1e-5), kind

    model, eight = causal_model(), source.take(8).pack("input_ids", 16, "best_fit", style="hf")
    expected = loss_apart(model, documents[:8]).item()
    run = trainer(folder, eight, model, max_steps=1, per_device_train_batch_size=8)
    assert np.mean(gather_object([run.train().training_loss])) == pytest.approx(expected, 1e-5)


def check_all(folder: Path):
    check_epochs(folder)
    check_evaluation(folder)
    check_language_model(folder)
    check_resuming_between_epochs(folder)
    check_resuming_seeks(folder)
    for name in RESUMED:
        check_resuming(folder, name)
