"""The Trainer of transformers, around a model that records what it saw."""

import torch
import transformers


class Recorder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

    def forward(self, ids):
        self.seen += ids.tolist()
        return {"loss": self.weight * ids.sum(), "logits": ids} if self.training else (ids,)


def trainer_of(folder, data=None):
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=2,
        per_device_eval_batch_size=2,
        num_train_epochs=1,
        use_cpu=True,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    return transformers.Trainer(Recorder(), arguments, train_dataset=data)
