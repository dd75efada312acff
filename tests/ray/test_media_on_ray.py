"""Audio keeps its rate when it comes back from an actor, and draws are those of a local run."""

import numpy as np
import pytest
from support.recordings import encoded, files
from support.videos import encode
from support.voices import voice

import headrace as hr
from headrace import col, video


@pytest.mark.parametrize("rate", [None, 8000])
def test_features_cross_from_an_actor_with_their_axis_of_time(warm_actors, rate):
    def batches(send):
        sounds = files(*(encoded(voice(4000 * n)) for n in range(1, 5)))
        mels = sounds.map({"x": col().decode_audio(rate).speed().log_mel(n_mels=8).spec_augment()})
        return list(send(mels).batch_by_budget("x", 1.5, unit="seconds").with_options(seed=1))

    np.testing.assert_equal(batches(lambda d: d.on_ray(2)), batches(lambda d: d))


def test_actors_do_not_mix_rates(warm_actors):
    sounds = files(*(encoded(voice(800), rate) for rate in [16000, 8000] * 4))
    with pytest.raises(hr.PlanError, match="8000 Hz"):
        list(sounds.map(col().decode_audio()).on_ray(2).ignore_errors())


def test_clips_are_sampled_on_actors(warm_actors):
    def build():
        clips = video.sample_clips(files(*[encode()] * 4), None, 2)
        return clips.map(col().random_crop(16)).with_options(seed=1)

    np.testing.assert_equal(list(build().on_ray(2)), list(build()))
