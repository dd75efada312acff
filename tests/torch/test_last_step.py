"""Two ranks under torchrun, which cannot know their counts, end at the same step."""

import json
from pathlib import Path

import pytest
from support.launch import torchrun


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("last_step")
    status, output = torchrun(Path(__file__).parent / "jobs" / "last_step.py", folder)
    assert status == 0 and "PipelineWarning" not in output, output
    return [json.loads((folder / f"result-{rank}").read_text()) for rank in (0, 1)], output


@pytest.fixture
def seen(job):
    return lambda scenario: [results.get(scenario) for results in job[0]]


def steps(rank, count, size=1):
    numbers = list(range(rank, 2 * count * size, 2))
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def test_every_epoch_ends_with_the_shortest_share_and_counts_what_was_left(seen, job):
    assert seen("epochs") == [[[steps(0, 150, 2), 300]] * 3, [[steps(1, 150, 2), 0]] * 3]
    assert "left 300 of its 450 steps unused" in job[1]


def test_filtered_and_packed_shares_end_together_and_reshuffle(seen):
    first, second = seen("packed")
    for own, other in zip(first, second):
        assert len(own) == len(other) > 3
        tokens = [t for batch in own + other for row in batch for t in row if t]
        assert len(tokens) == len(set(tokens))
    assert first[0] != first[1]


def test_shares_that_skip_errors_end_together(seen):
    assert seen("skipped_errors") == [[0, 2, 4, 6, 8, 10, 12], [3, 7, 11, 13, 15, 17, 19]]


def test_shares_that_take_while_stops_end_together_even_if_they_repeat(seen):
    assert seen("stopped") == [[[0, 2, 4]] * 2, [[1, 3, 5]] * 2]


def test_single_elements_of_a_plain_iterator_end_together(seen):
    assert seen("numpy_elements") == [list(range(rank, 1400, 2)) for rank in (0, 1)]


def test_a_rank_with_nothing_ends_the_pass_at_once(seen):
    assert seen("empty_share") == [[], []]


def test_uneven_shares_are_left_whole(seen):
    assert seen("uneven") == [steps(0, 6), steps(1, 4)]


def test_a_restored_pass_ends_where_the_unbroken_one_did(seen):
    for rank, rests in enumerate(seen("resumed")):
        whole = steps(rank, 4)
        assert rests == [whole[1:], whole[2:], whole[3:], [], whole]


def test_a_pass_after_one_that_was_broken_off_is_agreed_afresh(seen):
    assert seen("broken_off") == [[steps(r, 20), steps(r, 150), steps(r, 150)] for r in (0, 1)]


def test_a_pass_inside_another_is_agreed_by_itself(seen):
    assert seen("nested") == [[[batch, 5] for batch in steps(rank, 5)] for rank in (0, 1)]


def test_a_resting_rank_reads_ahead_for_one_that_goes_on(seen):
    assert seen("far_ahead") == [steps(0, 120), steps(1, 120)]


def test_a_peek_on_one_rank_changes_no_later_pass(seen):
    assert seen("peeks") == [[steps(rank, 9)] * 3 for rank in (0, 1)]
    assert seen("peek_alone") == [[0], None]


def test_a_rank_that_leaves_early_holds_up_no_other(seen):
    assert seen("leaves_early") == [steps(0, 500), steps(1, 3)]


def test_a_rank_that_joins_after_its_end_was_passed_raises_and_does_not_hang(seen):
    ahead, late = seen("too_late")
    assert ahead == steps(0, 5)
    assert "data for 2 steps, but rank 0 had taken 5" in late and "barrier()" in late


def test_a_dead_rank_holds_up_no_other(seen):
    assert seen("dies") == [steps(0, 600), None]
