"""A loader reports on its latest epoch."""

import json

import headrace as hr


def test_a_loader_explains_and_saves_the_trace_of_an_epoch_that_has_ended(tmp_path):
    loader = hr.Dataset.range(12).batch(4).with_options(trace=True).to_torch()
    for _ in range(2):
        list(loader)
    loader.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "training step" for event in events) == 3
    assert "The consumer waited" in loader.explain()._repr_html_()
