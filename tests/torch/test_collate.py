"""to_torch(collate_fn=), against DataLoader with the same function."""

import collections
import dataclasses
import itertools
import json
import threading
import time
import weakref

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from torch.utils.data import DataLoader

import headrace as hr
from headrace import Dataset

SENTENCES = [[2 + (n + i) % 30 for i in range(3 + n % 7)] for n in range(22)]


@pytest.fixture(scope="module")
def tokenizer():
    words = {word: n for n, word in enumerate(["[PAD]", "[MASK]", *map(str, range(30))])}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "0")),
        pad_token="[PAD]",
        mask_token="[MASK]",
    )


def plain(batches):
    return [{name: (t.dtype, t.tolist()) for name, t in batch.items()} for batch in batches]


@pytest.mark.filterwarnings("ignore:Creating a tensor from a list")
@pytest.mark.parametrize(
    ("collator", "options", "labels"),
    [
        ("DataCollatorWithPadding", {}, lambda ids: {"label": ids[0] % 2}),
        ("DataCollatorForLanguageModeling", {"mlm": False}, lambda ids: {}),
        ("DataCollatorForSeq2Seq", {}, lambda ids: {"labels": ids[1:]}),
    ],
)
def test_hugging_faces_collators_give_what_they_give_in_a_dataloader(
    tokenizer, collator, options, labels
):
    rows = [{"input_ids": ids, **labels(ids)} for ids in SENTENCES]
    collate = getattr(transformers, collator)(tokenizer, **options)
    loader = Dataset.from_sequence(rows).batch(4).to_torch(collate_fn=collate)
    ours, theirs = list(loader), list(DataLoader(rows, 4, collate_fn=collate))
    assert plain(ours) == plain(theirs)
    assert (len(loader), type(ours[0])) == (6, type(theirs[0]))


def masking(tokenizer):
    collate = transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5)
    rows = Dataset.from_sequence([{"input_ids": ids} for ids in SENTENCES])
    return rows.batch(4).repeat(2).to_torch(collate_fn=collate)


def test_masks_differ_in_each_pass_and_epoch_and_resume_exactly(tokenizer):
    loader, again, before = masking(tokenizer), masking(tokenizer), torch.get_rng_state()
    batches = iter(loader)
    first = plain(itertools.islice(batches, 3))
    again.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    rest, later = plain(batches), plain(loader)
    assert [plain(again), plain(again)] == [rest, later]
    assert first != rest[3:6] and first != later[:3]
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: torch.randint_like(torch.zeros(9), high=50),
        lambda: torch.rand_like(torch.zeros(9)),
        lambda: torch.randperm(9),
        lambda: torch.empty(9).uniform_(),
        lambda: torch.distributions.Beta(0.5, 0.5).sample((9,)),
    ],
)
def test_draws_follow_the_pipelines_seed_and_not_the_global_one(draw):
    def run(seed):
        batches = Dataset.range(4).batch(2).with_options(seed=seed)
        return [x.tolist() for x in batches.to_torch(collate_fn=lambda _: draw())]

    first = run(1)
    assert first == run(1) != run(2) and first[0] != first[1]


def test_a_generator_of_the_functions_own_is_left_alone():
    def draw(_):
        return torch.rand(3, generator=torch.Generator().manual_seed(5))

    (batch,) = Dataset.range(2).batch(2).to_torch(collate_fn=draw)
    assert torch.equal(batch, draw(None))


def scene(n):
    boxes = np.arange(4.0 * (n % 3)).reshape(-1, 4)
    return np.full((3, 4 + n, 9 - n), n, np.uint8), {"boxes": boxes, "id": n}


@pytest.mark.parametrize(
    "after", [lambda ds: ds, lambda ds: ds.repeat().take(3).prefetch(2).ignore_errors()]
)
def test_images_of_unequal_size_come_with_their_lists_of_targets(after):
    scenes = after(Dataset.range(7).map(lambda n: scene(int(n))).batch(3))
    batches = list(scenes.to_torch(collate_fn=lambda batch: tuple(zip(*batch))))
    assert [len(images) for images, _ in batches] == [3, 3, 1]
    for n, (image, target) in enumerate(pair for batch in batches for pair in zip(*batch)):
        assert torch.equal(image, torch.from_numpy(scene(n)[0]))
        assert torch.equal(target["boxes"], torch.from_numpy(scene(n)[1]["boxes"]))


def test_the_dataset_itself_still_refuses_unequal_shapes():
    scenes = Dataset.range(3).map(lambda n: scene(int(n))).batch(3)
    assert list(scenes.to_torch(collate_fn=len)) == [3]
    with pytest.raises(hr.DataError, match="padded_batch"):
        list(scenes)


def test_any_result_reaches_the_loop_as_it_is_from_another_thread():
    results, threads = [None, threading.Lock(), lambda: 0], set()

    def collate(batch):
        threads.add(threading.current_thread())
        return results[batch[0]]

    batches = list(Dataset.range(3).batch(1).to_torch(collate_fn=collate))
    assert list(map(id, batches)) == list(map(id, results))
    assert threading.current_thread() not in threads


Pair = collections.namedtuple("Pair", "x name")


@dataclasses.dataclass(frozen=True)
class Frozen:
    x: torch.Tensor


def test_tensors_in_any_container_are_moved():
    def collate(batch):
        x = torch.stack(batch)
        packed = torch.nn.utils.rnn.pack_sequence([x])
        return (
            transformers.BatchEncoding({"x": x}),
            [{"x": x[::2]}],
            Pair(x, "a"),
            Frozen(x),
            packed,
        )

    (batch,) = Dataset.range(4).batch(4).to_torch("meta", collate_fn=collate)
    encoding, (target,), pair, frozen, packed = batch
    assert list(map(type, batch[:4])) == [transformers.BatchEncoding, list, Pair, Frozen]
    assert all(x.is_meta for x in (encoding["x"], target["x"], pair.x, frozen.x, packed.data))
    assert (pair.name, target["x"].shape, packed.batch_sizes.is_cpu) == ("a", (2,), True)


def numbers(batch):
    return [int(x) for x in batch]


@pytest.mark.parametrize("device", [None, "meta"])
def test_states_and_origins_are_those_of_the_dataset_on_any_rank(device):
    def share(rank):
        return Dataset.range(40).shuffle(seed=1).split_by_rank(rank, 2).batch(4)

    loader, other = share(0).to_torch(device, collate_fn=numbers), share(1).to_torch()
    for batch in itertools.islice(loader, 2):
        assert [origin["record"] for origin in loader.origins()] == batch
    other.load_state_dict(loader.state_dict())
    assert list(map(numbers, other)) == list(map(numbers, share(1)))[2:]


def test_explain_names_a_slow_collate_function_and_its_cure():
    def slow(batch):
        time.sleep(0.02)
        return batch

    loader = Dataset.range(40).batch(2).to_torch(collate_fn=slow)
    assert len(list(loader)) == loader.stats()["stages"][-1]["elements"] == 20
    advice = " ".join(loader.explain().split())
    assert (
        "Move the work that collate(slow) does" in advice and "cache() after collate" not in advice
    )


def test_an_exception_comes_in_its_turn_and_the_loader_goes_on():
    batches = iter(Dataset.range(3).batch(1).to_torch(collate_fn=lambda b: 2 // (int(b[0]) - 1)))
    assert next(batches) == -2
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert list(batches) == [2]


def test_results_that_are_never_taken_go_with_the_iterator():
    made = weakref.WeakSet()

    def collate(batch):
        made.add(result := torch.stack(batch))
        return result

    with iter(Dataset.range(10**6).batch(2).to_torch(collate_fn=collate)) as batches:
        next(batches)
    assert not made


@pytest.mark.parametrize("dataset", [Dataset.range(4), Dataset.range(4).map(np.negative)])
def test_a_dataset_that_is_not_batched_is_an_error(dataset):
    with pytest.raises(hr.PlanError, match=r"not batched. Add \.batch\(n\)"):
        list(dataset.to_torch(collate_fn=numbers))


def test_large_results_are_not_made_far_ahead():
    made = []
    megabytes = Dataset.range(400).map(lambda _: np.zeros(1 << 20, np.uint8)).batch(8)
    with iter(megabytes.to_torch(collate_fn=lambda batch: made.append(len(batch)))) as batches:
        next(batches)
        time.sleep(0.5)
    assert sum(made) <= 64
