"""The methods of an expression that compute and augment the features of audio."""

from __future__ import annotations

from typing import Literal, TypeVar

from .node import Node

_E = TypeVar("_E", bound="SpectrogramSteps")
Window = Literal["hann", "hamming", "blackman", "bartlett", "povey", "rectangular"]
PadMode = Literal["reflect", "constant", "replicate", "circular"]


class SpectrogramSteps(Node):
    """Steps from audio to float32 features. They take the sample rate from the audio itself.

    Audio of the shape `(channels, samples)` gives features with a leading axis of channels.
    """

    __slots__ = ()

    def spectrogram(
        self: _E,
        n_fft: int = 400,
        hop_length: int | None = None,
        *,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 2,
        normalized: bool = False,
        center: bool = True,
        pad_mode: PadMode = "reflect",
    ) -> _E:
        """Return `(n_fft // 2 + 1, frames)` powers, as torchaudio's `Spectrogram` does.

        Lengths are in samples. The window is `n_fft` long by default, and the hop is half of the
        window. `power=1` gives magnitudes. `normalized` scales the window to an energy of 1.
        With `center`, the audio is padded by `pad_mode` so that frame `i` is centred on sample
        `i * hop_length`.
        """
        return self._then(
            "spectrogram",
            n_fft=n_fft,
            hop_length=hop_length,
            win_length=win_length,
            window=window,
            power=power,
            normalized=normalized,
            center=center,
            pad_mode=pad_mode,
        )

    def log_mel(
        self: _E,
        n_fft: int = 400,
        hop_length: int | None = None,
        n_mels: int = 128,
        *,
        win_length: int | None = None,
        window: Window = "hann",
        power: float = 2,
        normalized: bool = False,
        center: bool = True,
        pad_mode: PadMode = "reflect",
        f_min: float = 0,
        f_max: float | None = None,
        norm: Literal["slaney"] | None = None,
        mel_scale: Literal["htk", "slaney"] = "htk",
        log: Literal["ln", "log10", "db", "none"] = "ln",
        floor: float = 1e-10,
        offset: float = 0,
        top_db: float | None = None,
        sample_rate: int | None = None,
    ) -> _E:
        """Return `(n_mels, frames)` logarithms of what torchaudio's `MelSpectrogram` gives.

        The frames are those of `spectrogram`. The filters run from `f_min` to `f_max` Hz, which is
        half of the sample rate by default, and `norm="slaney"` gives them equal areas.
        Each value `x` becomes `log(max(x + offset, floor))`, where `"db"` is torchaudio's
        `AmplitudeToDB` and `"none"` leaves `x` alone. `top_db` raises whatever is more than that
        many decibels under the clip's loudest value. Decoded audio knows its `sample_rate`, so
        that is needed only for plain floats.
        """
        return self._then(
            "log_mel",
            n_fft=n_fft,
            hop_length=hop_length,
            n_mels=n_mels,
            win_length=win_length,
            window=window,
            power=power,
            normalized=normalized,
            center=center,
            pad_mode=pad_mode,
            f_min=f_min,
            f_max=f_max,
            norm=norm,
            mel_scale=mel_scale,
            log=log,
            floor=floor,
            offset=offset,
            top_db=top_db,
            sample_rate=sample_rate,
        )

    def whisper_features(
        self: _E, n_mels: int = 80, *, padding: bool = True, truncation: bool | None = None
    ) -> _E:
        """Return Whisper's `(n_mels, 3000)` input features, of mono audio at 16 kHz.

        Whisper hears 30 seconds. As in `WhisperFeatureExtractor`, `padding` fills a shorter clip
        up with silence, and `truncation` drops the end of a longer one. Without them, a clip has
        100 frames for each second. Unless `truncation` is given, a cut gives a `PipelineWarning`.
        large-v3 and its descendants take `n_mels=128`.
        """
        return self._then("whisper_features", n_mels=n_mels, padding=padding, truncation=truncation)

    def kaldi_fbank(
        self: _E,
        num_mel_bins: int = 23,
        *,
        frame_length: float = 25,
        frame_shift: float = 10,
        low_freq: float = 20,
        high_freq: float = 0,
        preemphasis_coefficient: float = 0.97,
        remove_dc_offset: bool = True,
        round_to_power_of_two: bool = True,
        snip_edges: bool = True,
        subtract_mean: bool = False,
        window_type: Literal["povey", "hanning", "hamming", "blackman", "rectangular"] = "povey",
        scale: float = 1,
    ) -> _E:
        """Return `(frames, num_mel_bins)` log filter banks, as `torchaudio.compliance.kaldi.fbank`.

        Frames are measured in milliseconds. A `high_freq` of 0 or less counts from half of the
        sample rate. The samples are multiplied by `scale` first: Kaldi itself reads them as 16-bit
        integers, so `scale=32768` gives its numbers. There is no dither.
        """
        return self._then(
            "kaldi_fbank",
            num_mel_bins=num_mel_bins,
            frame_length=frame_length,
            frame_shift=frame_shift,
            low_freq=low_freq,
            high_freq=high_freq,
            preemphasis_coefficient=preemphasis_coefficient,
            remove_dc_offset=remove_dc_offset,
            round_to_power_of_two=round_to_power_of_two,
            snip_edges=snip_edges,
            subtract_mean=subtract_mean,
            window_type=window_type,
            scale=scale,
        )

    def gain(self: _E, db: float | tuple[float, float], *, seed: int | None = None) -> _E:
        """Make audio louder by `db` decibels, or by a number drawn from a range such as `(-6, 6)`.

        Samples may pass full scale. Follow it with `clip(-1, 1)` if they must not.
        """
        return self._then("gain", db=db, seed=seed)

    def spec_augment(
        self: _E,
        n_time_masks: int = 2,
        time_mask_param: int = 100,
        n_freq_masks: int = 2,
        freq_mask_param: int = 27,
        *,
        p: float = 1.0,
        zero_masking: bool = False,
        time_axis: int | None = None,
        seed: int | None = None,
    ) -> _E:
        """Hide random bands of frames and of frequencies, as torchaudio's `SpecAugment` does.

        Each band is narrower than its `mask_param`, and than the share `p` of its axis. It is
        filled with the clip's mean, or with 0 by `zero_masking`. Channels share their bands.
        `time_axis` is -1 or -2, and is needed only for features that Headrace did not compute.
        """
        return self._then(
            "spec_augment",
            n_time_masks=n_time_masks,
            time_mask_param=time_mask_param,
            n_freq_masks=n_freq_masks,
            freq_mask_param=freq_mask_param,
            p=p,
            zero_masking=zero_masking,
            time_axis=time_axis,
            seed=seed,
        )
