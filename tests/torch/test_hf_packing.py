"""pack(style="hf") as transformers' causal models take it."""

import itertools

import pyarrow as pa
import pytest
import torch
from hf_runs import causal_model, loss_apart
from transformers import modeling_flash_attention_utils as flash

import headrace as hr
from headrace.hf import prepare_for_packing

DOCUMENTS = [
    [(n * 5 + i * i) % 31 + 1 for i in range(size)] for n, size in enumerate([4, 1, 6, 2, 7, 3])
]


def packed(strategy, boundaries=False):
    rows = hr.Dataset.from_arrow(pa.table({"ids": DOCUMENTS}))
    rows = rows.pack("ids", 10, strategy, eos=0, style="hf", boundaries=boundaries)
    (batch,) = rows.batch(9).to_torch()
    assert len(batch["input_ids"]) > 1 and batch["labels"][:, -1].min() == -100
    return batch


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_the_loss_of_a_packed_batch_is_that_of_its_documents_apart(kind, attention, training):
    model, ended = causal_model(kind, attention).train(training), [[*d, 0] for d in DOCUMENTS]
    expected = loss_apart(model, ended)
    torch.testing.assert_close(model(**packed("best_fit"), use_cache=False).loss, expected)

    draws = torch.get_rng_state()
    prepare_for_packing(model)
    assert {part.training for part in model.modules()} == {training}
    assert torch.equal(draws, torch.get_rng_state())
    assert all(weight.grad is None for weight in model.parameters())
    torch.testing.assert_close(model(**packed("best_fit")).loss, expected)

    # "concat" cuts a document at the end of a row, and each part then stands alone.
    tokens = list(itertools.chain(*ended))
    cuts = sorted({*range(0, len(tokens), 10), *itertools.accumulate(map(len, ended))})
    parts = [tokens[start:end] for start, end in itertools.pairwise(cuts) if end - start > 1]
    torch.testing.assert_close(model(**packed("concat")).loss, loss_apart(model, parts))


@pytest.mark.parametrize("kind", ["bloom", "neo"])
def test_a_model_is_refused_exactly_if_it_would_mix_the_documents(kind):
    model = causal_model(kind, "eager").eval()
    expected = loss_apart(model, [[*d, 0] for d in DOCUMENTS])
    if torch.isclose(model(**packed("best_fit"), use_cache=False).loss, expected):
        prepare_for_packing(model)
    else:
        with torch.no_grad(), pytest.raises(hr.PlanError, match="would attend to each other"):
            prepare_for_packing(model)


def test_a_model_that_takes_position_ids_and_masks_nothing_by_them_is_refused(monkeypatch):
    monkeypatch.setattr("transformers.masking_utils.find_packed_sequence_indices", lambda _: None)
    with pytest.raises(hr.PlanError, match="LlamaForCausalLM does not find documents"):
        prepare_for_packing(torch.nn.ModuleList([causal_model()]))


def test_flash_attention_is_told_the_documents_of_several_rows(monkeypatch):
    """PyTorch's attention stands in for the kernels, which need a GPU."""

    def attend(q, k, v, **options):
        q, k, v = (x.transpose(-2, -3) for x in (q, k, v))
        out = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return out.transpose(-2, -3).contiguous()

    def attend_within(q, k, v, cu_seqlens_q, **options):
        spans = itertools.pairwise(cu_seqlens_q.tolist())
        return torch.cat([attend(q[a:b], k[a:b], v[a:b]) for a, b in spans])

    kernels = (attend, attend_within, None, None, None), (dict, dict)
    monkeypatch.setattr(flash, "lazy_import_flash_attention", lambda _: kernels)
    model = causal_model()
    expected = loss_apart(model, [[*d, 0] for d in DOCUMENTS])
    model.config._attn_implementation_internal = "flash_attention_2"
    torch.testing.assert_close(model(**packed("best_fit", True), use_cache=False).loss, expected)
    prepare_for_packing(model)
    torch.testing.assert_close(model(**packed("best_fit")).loss, expected)
