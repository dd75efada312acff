"""transformers' Trainer, for Headrace's datasets."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.integrations.deepspeed import is_deepspeed_zero3_enabled
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.trainer import TRAINER_STATE_NAME
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR, has_length, unwrap_peft_model

from headrace._dataset import Dataset
from headrace._errors import PlanError, StateError
from headrace._frameworks.pytorch.boundaries import BOUNDARIES
from headrace._plan.description import INFINITE
from headrace._types import StructType, from_notation

from . import _packing
from ._collation import NO_LABEL, PACKED_COLUMNS, Collator
from ._evaluation import EvaluationLoader
from ._shares import evaluation_share, training_share
from ._training import Position, TrainingLoader, load_position


class Trainer(transformers.Trainer):
    """Takes an unsplit, unbatched `hr.Dataset` wherever transformers' Trainer takes a dataset.

    It splits, batches and collates that dataset, evaluates each of its rows once, and keeps each
    rank's place in it in the checkpoints. Other datasets work as usual.
    """

    _training: TrainingLoader | None = None
    _evaluation: EvaluationLoader | None = None  # While it is being iterated.
    _checkpoint: Path | None = None  # That this call of train() resumes.
    _resumed_at: tuple[int, int] | None = None  # The epoch, and its batches so far.
    _before_step: tuple[int, Position] | None = None  # The global step, and the position then.

    # Loaders

    def get_train_dataloader(self) -> Any:
        dataset: Any = self.train_dataset
        if not isinstance(dataset, Dataset):
            return super().get_train_dataloader()
        rows = self._share(dataset, training_share)
        batches = rows.batch(self._train_batch_size, self.args.dataloader_drop_last)
        collator = self._collator("training")
        return TrainingLoader(dataset, batches, collator, self.accelerator, self._on_packed())

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        dataset: Any = self.eval_dataset if eval_dataset is None else eval_dataset
        if isinstance(dataset, str) and isinstance(self.eval_dataset, dict):
            dataset = self.eval_dataset[dataset]
        if isinstance(dataset, Dataset):
            return self._evaluation_loader(dataset, "evaluation")
        return super().get_eval_dataloader(eval_dataset)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        if isinstance(test_dataset, Dataset):
            return self._evaluation_loader(test_dataset, "test")
        return super().get_test_dataloader(test_dataset)

    def _evaluation_loader(self, dataset: Dataset, purpose: str) -> EvaluationLoader:
        share, collator = self._share(dataset, evaluation_share), self._collator(purpose)
        size = self.args.eval_batch_size
        return EvaluationLoader(dataset, share, size, collator, self.accelerator, self._on_packed())

    def _share(self, dataset: Dataset, split: Callable[[Dataset, int, int], Dataset]) -> Dataset:
        """Return this rank's rows, seeded, and without the columns that are known to be unused."""
        args = self.args
        if self.get_tp_size() * self.get_cp_size() * self.get_sp_size() > 1:
            raise PlanError(
                "Trainer: a Headrace dataset gives every rank its own rows, so it cannot serve "
                "tensor, context or sequence parallelism. Use DDP, FSDP or DeepSpeed's ZeRO."
            )
        element = dataset._step.description["element"]
        if args.remove_unused_columns and element is not None:
            self._set_signature_columns_if_needed()
            row, wanted = (
                from_notation(element),
                {*(self._signature_columns or ()), *PACKED_COLUMNS, BOUNDARIES},
            )
            if isinstance(row, StructType) and (used := [n for n in row.names if n in wanted]):
                dataset = dataset.select(*used)
        options = [s.arguments for s in dataset._step.steps() if s.traits["options_only"]]
        if not any("seed" in given for given in options):
            dataset = dataset.with_options(args.seed if args.data_seed is None else args.data_seed)
        return split(dataset, args.process_index, args.world_size)

    def _collator(self, purpose: str) -> Collator:
        usual = packed = self.data_collator
        # The default beside a tokenizer. It needs a padding token, even with nothing to pad.
        if type(usual) is transformers.DataCollatorWithPadding:
            packed = transformers.default_data_collator
        return Collator(
            self._get_collator_with_removed_columns(usual, purpose),
            self._get_collator_with_removed_columns(packed, purpose),
            scattered=self.args.n_gpu > 1,
        )

    def _on_packed(self) -> Callable[[], None]:
        """Return a function that prepares the model for packed rows at its first call."""
        sharded = self.is_fsdp_enabled or self.is_distributed_loading_by_transformers
        sharded = sharded or is_deepspeed_zero3_enabled()  # type: ignore[no-untyped-call]
        return functools.cache(lambda: _packing.prepare(self.model, sharded))

    # The length of training

    def _validate_args(self) -> None:
        # transformers would ask for max_steps beside a dataset whose batches can be counted.
        dataset: Any = self.train_dataset
        hidden = isinstance(dataset, Dataset) and dataset._step.description["length"] != INFINITE
        with _replaced(self, train_dataset=None if hidden else dataset):
            super()._validate_args()

    def set_initial_training_values(self, args: Any, dataloader: Any) -> Any:
        self._training = loader = dataloader if isinstance(dataloader, TrainingLoader) else None
        self._resumed_at = self._before_step = None
        if loader is None:
            return super().set_initial_training_values(args, dataloader)
        if self._checkpoint is not None:
            self._resumed_at = self._restore(loader, self._checkpoint)
        counts = args.max_steps <= 0 and not has_length(loader)
        steps = self._count_steps(loader) if counts else []
        with _replaced(args, max_steps=sum(steps) if counts else args.max_steps):
            values = super().set_initial_training_values(args, dataloader)
        epochs, epoch_steps, *totals, max_steps = values
        epochs = len(steps) if counts else epochs

        if self._checkpoint is not None and self._resumed_at is not None:
            # The steps so far may have covered more data, or less: on other ranks, for one.
            epoch, batches = self._resumed_at
            covered = sum(steps[:epoch]) if counts else epoch * epoch_steps
            covered += batches // args.gradient_accumulation_steps
            saved = str(self._checkpoint / TRAINER_STATE_NAME)
            surplus = transformers.TrainerState.load_from_json(saved).global_step - covered
            if args.max_steps > 0:
                epochs = max(epochs, math.ceil((max_steps - surplus) / epoch_steps))
            elif not args.ignore_data_skip:
                max_steps += surplus
        return epochs, epoch_steps, *totals, max_steps

    def _count_steps(self, loader: TrainingLoader) -> list[int]:
        """Return the optimizer's steps in each epoch, of which the last may be a fraction."""
        epochs, accumulated = self.args.num_train_epochs, self.args.gradient_accumulation_steps
        loader.count_epochs(math.ceil(epochs))
        steps = [
            math.ceil(math.ceil(batches / accumulated) * min(epochs - epoch, 1))
            for epoch, batches in enumerate(loader.epoch_lengths[: math.ceil(epochs)])
        ]
        if not any(steps):
            raise PlanError(
                "Trainer: the train_dataset has too few rows to give each rank a batch."
            )
        return steps

    def _run_epoch(self, **arguments: Any) -> None:  # type: ignore[override]
        lengths = []
        if self._training is not None:
            lengths = self._training.epoch_lengths
            # Ranks agree on their last step only if they begin together, and rank 0 may be saving.
            self.accelerator.wait_for_everyone()
        if arguments["epoch"] < len(lengths):  # So that state.epoch is right.
            arguments["steps_in_epoch"] = lengths[arguments["epoch"]]
            # This is max_steps. The Trainer would take that step for the epoch's short last one.
            arguments["num_update_steps_per_epoch"] += 1
        super()._run_epoch(**arguments)  # type: ignore[no-untyped-call]

    # Checkpoints

    def _inner_training_loop(self, batch_size: int | None = None, **arguments: Any) -> Any:  # type: ignore[override]
        checkpoint = arguments.get("resume_from_checkpoint")
        self._checkpoint = None if checkpoint is None else Path(checkpoint)
        output = super()._inner_training_loop(batch_size, **arguments)
        if self._training is not None:
            self._before_step = self.state.global_step, self._training.position(leaves_epoch=False)
            self._training.leave_epoch()
        return output

    def _restore(self, loader: TrainingLoader, checkpoint: Path) -> tuple[int, int] | None:
        """Return the epoch and batch at which training goes on, or None to leave that open."""
        args = self.args
        try:
            saved = load_position(checkpoint, args.process_index, args.world_size)
        except StateError:
            if args.ignore_data_skip:
                return None
            raise
        epoch, batches = (saved.epoch, 0) if args.ignore_data_skip else loader.restore(saved)
        # A whole number of steps, in case the ranks or the accumulation have changed.
        return epoch, batches - batches % args.gradient_accumulation_steps

    def _init_training_state(self, *arguments: Any) -> tuple[int, int]:
        """Return the epoch and batch to start at, which transformers only estimates."""
        estimate = super()._init_training_state(*arguments)
        if self._resumed_at is None:
            return estimate
        if self.state.global_step >= self.state.max_steps:
            return self.state.num_train_epochs, 0
        return self._resumed_at

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if isinstance(dataloader, TrainingLoader):
            return dataloader
        return super().get_resumed_dataloader(dataloader, num_batches)

    def get_batch_samples(self, *arguments: Any, **named: Any) -> Any:
        # A checkpoint on a signal is saved within a step, whose batches must then come again.
        loader = self._training if self.args.enable_jit_checkpoint else None
        before = None if loader is None or loader.ended else loader.position(leaves_epoch=False)
        batches, items = super().get_batch_samples(*arguments, **named)
        if before is not None and batches:
            self._before_step = self.state.global_step, before
        return batches, items

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        if self._training is not None:
            step = self.state.global_step
            if self._before_step is not None and self._before_step[0] == step:
                position = self._before_step[1]
            else:
                position = self._training.position(self.control.should_epoch_stop)
            folder = Path(self._get_output_dir(trial), f"{PREFIX_CHECKPOINT_DIR}-{step}")
            position.save(folder, self.args.process_index)
        super()._save_checkpoint(model, trial)

    # Evaluation

    def evaluation_loop(
        self,
        dataloader: Any,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> Any:
        arguments = dataloader, description, prediction_loss_only, ignore_keys, metric_key_prefix
        if not isinstance(dataloader, EvaluationLoader):
            return super().evaluation_loop(*arguments)
        # transformers does not know that GPT-2 and its like shift their labels.
        name = type(unwrap_peft_model(self.model)).__name__  # type: ignore[no-untyped-call]
        shifts = self._loss_shifts_labels or name in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values()
        with (
            # Each loss is then a mean over one rank's batch, to which no stand-in adds.
            _replaced(self.args, average_tokens_across_devices=False),
            _replaced(self, _loss_shifts_labels=shifts),
            _replaced(self, _evaluation=dataloader, gather_function=dataloader.gather),
        ):
            output = super().evaluation_loop(*arguments)
        if (loss := dataloader.mean_loss()) is not None and output.metrics is not None:
            output.metrics[f"{metric_key_prefix}_loss"] = loss
        return output._replace(num_samples=dataloader.rows)

    def prediction_step(self, model: Any, inputs: Any, *arguments: Any, **named: Any) -> Any:
        loader = self._evaluation
        if loader is None:
            return super().prediction_step(model, inputs, *arguments, **named)
        terms = self._terms_of_loss(inputs, loader.own_rows)
        loss, logits, labels = super().prediction_step(model, inputs, *arguments, **named)
        if loss is not None:
            loader.add_loss(loss, terms)
        # Each tensor is gathered by itself, so ranks with lists of unlike lengths would hang.
        if (
            labels is not None
            and isinstance(inputs.get("labels"), list)
            and self.args.world_size > 1
        ):
            raise PlanError(
                "Trainer: labels that are a list with an entry for each row cannot be gathered "
                "from several ranks. Have the data_collator pad them into tensors, or use one rank."
            )
        return loss, logits, labels

    def _terms_of_loss(self, inputs: Mapping[str, Any], rows: int) -> int:
        """Return how many terms a batch's loss is the mean of: its labels, or else its rows."""
        labels = inputs.get("shift_labels", inputs.get("labels"))
        if not isinstance(labels, torch.Tensor) or labels.is_floating_point():
            return rows
        if self._loss_shifts_labels and "shift_labels" not in inputs:
            labels = labels[..., 1:]
        return int((labels != NO_LABEL).sum())


@contextlib.contextmanager
def _replaced(owner: object, **attributes: object) -> Iterator[None]:
    before = {name: getattr(owner, name) for name in attributes}
    vars(owner).update(attributes)
    try:
        yield
    finally:
        vars(owner).update(before)
