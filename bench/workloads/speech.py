"""FLAC clips of 12 seconds at 16 kHz: shuffle, decode, 80 log-mels every 10 ms, batch 32."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from bench import recordings
from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.recordings import RATE, Recordings
from bench.targets import OURS, Faster

N_FFT, HOP, MELS, FLOOR = 400, 160, 80, 1e-10
BATCH, SHUFFLE = 32, 256


def ours(clips: Recordings) -> Dataset:
    import headrace as hr

    mels = hr.col("flac").decode_audio(RATE).log_mel(N_FFT, HOP, MELS)
    shuffled = hr.read_webdataset(clips.shards, shuffle_files=True).shuffle(SHUFFLE)
    return shuffled.map((mels, hr.col("cls"))).padded_batch(BATCH).to_torch()


def mel_filters() -> NDArray[np.float64]:
    corners = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), MELS + 2))
    hertz = np.fft.rfftfreq(N_FFT, 1 / RATE)
    return np.stack([np.interp(hertz, corners[m : m + 3], [0, 1, 0]) for m in range(MELS)])


class Files:
    """A map-style dataset of whole batches, so that each is written once, where it is wanted."""

    def __init__(self, clips: Recordings, together: int) -> None:
        import torch

        self.clips, self.together = clips, together
        self.window = torch.hann_window(N_FFT)
        self.filters = torch.from_numpy(mel_filters()).float()

    def __len__(self) -> int:
        return self.clips.count

    def __getitem__(self, indices: Sequence[int]) -> Any:
        import torch

        batch: Any = torch.empty(len(indices), MELS, 1 + RATE * recordings.SECONDS // HOP)
        if torch.utils.data.get_worker_info():
            batch.share_memory_()
        samples = np.empty((self.together, RATE * recordings.SECONDS), np.float32)
        for first in range(0, len(indices), self.together):
            for row, index in zip(samples, indices[first:], strict=False):
                soundfile.read(self.clips.path(index), out=row)
            waves = torch.from_numpy(samples)
            spectra = torch.stft(waves, N_FFT, HOP, window=self.window, return_complex=True)
            # Several times faster than abs(), which takes a square root with care.
            power = spectra.real.square().addcmul_(spectra.imag, spectra.imag)
            mels = (self.filters @ power).clamp_(min=FLOOR)
            torch.log(mels, out=batch[first : first + self.together])
        return batch, torch.tensor(indices)

    def batches(self) -> Any:
        from torch.utils.data import BatchSampler, RandomSampler

        return BatchSampler(RandomSampler(self), BATCH, drop_last=False)


def data_loader(clips: Recordings, together: int) -> Dataset:
    from torch.utils.data import DataLoader

    files: Any = Files(clips, together)
    return DataLoader(
        files, None, sampler=files.batches(), num_workers=CORES, persistent_workers=True
    )


class Threads:
    """libsndfile and PyTorch both release the GIL, and threads need no shared memory."""

    def __init__(self, clips: Recordings) -> None:
        import torch

        torch.set_num_threads(1)
        self.files, self.pool = Files(clips, 1), ThreadPoolExecutor(CORES)

    def __iter__(self) -> Iterator[Any]:
        ahead: deque[Future[Any]] = deque()
        for indices in self.files.batches():
            ahead.append(self.pool.submit(self.files.__getitem__, indices))
            if len(ahead) > 2 * CORES:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def expected(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    padded = np.pad(samples, N_FFT // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, N_FFT)[::HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(N_FFT + 1)[:-1])) ** 2
    return np.asarray(np.log(np.maximum(mel_filters() @ power.T, FLOOR)))


def check(clips: Recordings, dataset: Dataset, items: int) -> None:
    """Every clip comes once, and the first of each batch has NumPy's features."""
    seen = []
    for mels, numbers in dataset:
        want = expected(soundfile.read(clips.path(int(numbers[0])))[0])
        require(mels.shape == (BATCH, *want.shape), f"a batch has shape {mels.shape}")
        error = np.abs(np.asarray(mels[0]) - want)
        require(error.mean() < 1e-4, f"the features are off by {error.mean():.2g} on average")
        seen += numbers.tolist()
    require(sorted(seen) == list(range(items)), "some clips are missing or repeated")
    require(seen != sorted(seen), "the clips are not shuffled")


def cases(quick: bool) -> list[Case]:
    clips = recordings.ensure(128 if quick else 2048)
    peers = [
        Contender("DataLoader, stft of 1 clip", partial(data_loader, clips, 1)),
        Contender("DataLoader, stft of 4 clips", partial(data_loader, clips, 4)),
        Contender("soundfile and stft on threads", partial(Threads, clips)),
    ]
    return [
        Case(
            "Speech",
            clips.count,
            [Contender(OURS, partial(ours, clips)), *peers],
            [Faster(3, [peer.name for peer in peers])],
            partial(check, clips),
            per_second("clips"),
        )
    ]
