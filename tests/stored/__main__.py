"""Writes the samples that are not there yet."""

import json
import os

import headrace as hr
from stored import FOLDER, PIPELINES, plain


def sample_of(dataset):
    try:
        plan = json.loads(dataset.to_json().replace(f"{FOLDER}/", ""))
    except hr.PlanError:  # It holds Python objects.
        plan = None
    dataset.set_epoch(2)
    iterator = iter(dataset)
    steps = [(plain(element), iterator.state_dict()) for element in iterator]
    elements, taken = [element for element, _ in steps], len(steps) // 2
    return {
        "plan": plan,
        "state": steps[taken - 1][1],
        "before": elements[:taken],
        "after": elements[taken:],
        "next_epoch": [plain(element) for element in dataset],
    }


os.chdir(FOLDER)
for name, build in PIPELINES.items():
    if not (path := FOLDER / f"{name}.json").exists():
        lines = (f'"{key}": {json.dumps(value)}' for key, value in sample_of(build()).items())
        path.write_text("{" + ",\n".join(lines) + "}\n")
