"""Sampling a batch's segments: stretches of one clip, each with its own augmentation.

Everything is drawn on the corpus's device in fixed shapes, so that a CUDA graph can replay it.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from humanik_ros.body.tracker.features import FIRST_DT
from humanik_ros.geometry.rotations import constant_like
from humanik_ros.learning.corpus import RATE, Corpus

_RATES = [30.0] * 11 + [45.0] * 2 + [60.0] * 4 + [72.0, 90.0, 144.0]
_SEGMENTS_PER_STREAM = 12


@dataclass(frozen=True)
class Segments:
    """N frames of K segments, and random numbers that last for a segment.

    Attributes:
        clips: (K,), each segment's clip.
        index: (N,), each frame's segment.
        cursor: (N,), frames of the corpus since the clip's start.
        clock: (N,), seconds since the segment's start.
        dt: (N,), seconds since the frame before, or `FIRST_DT`.
    """

    clips: Tensor
    index: Tensor
    cursor: Tensor
    clock: Tensor
    dt: Tensor

    @classmethod
    def streams(cls, corpus: Corpus, frames: int, streams: int) -> "Segments":
        """Streams of `frames`, time first. Each is a string of segments with their own rates."""
        clips, last = corpus.sample(_SEGMENTS_PER_STREAM, streams)
        rate = constant_like(last, _RATES)[(torch.rand_like(last) * len(_RATES)).long()]
        speed = (0.14 * torch.randn_like(last) - 0.03).exp() * (torch.rand_like(last) > 0.02)
        unevenness = 0.3 * (torch.rand_like(last) < 0.2)
        # Many segments are cut short, so that the first second after a start is learnt well.
        seconds = (last / (RATE * speed + 1e-6)).minimum(0.7 * 150 ** torch.rand_like(last))
        lengths = (seconds * rate).clamp(1, frames).long()
        spare = (last - lengths * speed * RATE / rate).relu() * torch.rand_like(last)

        # A stream that runs out of segments starts over.
        ends, frame = lengths.cumsum(0), torch.arange(frames, device=last.device)[:, None]
        slot = ((frame % ends[-1])[:, None] >= ends).sum(1)
        age = frame % ends[-1] - (ends - lengths).gather(0, slot)
        index = slot * streams + torch.arange(streams, device=last.device)
        noise = torch.randn(frames, streams, device=last.device)
        dt = (unevenness.take(index) * noise).exp() / rate.take(index)
        clock = dt.cumsum(0)
        clock = clock - clock.gather(0, frame - age)
        cursor = (spare.take(index) + clock * speed.take(index) * RATE).minimum(last.take(index))
        fields = (clips, index, cursor, clock, torch.where(age == 0, FIRST_DT, dt))
        return cls(*(field.flatten() for field in fields))

    @classmethod
    def pairs(cls, corpus: Corpus, count: int) -> "Segments":
        """`count` frames, then as many more: each from the same segment, 0.05 to 5 s away."""
        clips, last = corpus.sample(count)
        first = torch.rand_like(last) * last
        gap = 0.05 * 100 ** torch.rand_like(last) * torch.randn_like(last).sign()
        cursor = torch.cat([first, (first + gap * RATE).relu().minimum(last)])
        index = torch.arange(count, device=last.device).repeat(2)
        return cls(clips, index, cursor, cursor / RATE, torch.full_like(cursor, FIRST_DT))

    def normal(self, *shape: int) -> Tensor:
        """(N, *shape): standard normal, constant within a segment."""
        return torch.randn(len(self.clips), *shape, device=self.index.device)[self.index]

    def bernoulli(self, chance: float, *shape: int) -> Tensor:
        """(N, *shape): one with the given chance, else zero, constant within a segment."""
        draws = torch.rand(len(self.clips), *shape, device=self.index.device)
        return (draws < chance).float()[self.index]

    def smooth_noise(self, hertz: float, *shape: int) -> Tensor:
        """(N, *shape): smooth noise of unit variance."""
        clock = self.clock.reshape(-1, *[1] * (len(shape) + 1))
        phases = self.normal(3, *shape) * (math.tau * hertz * clock) + 9 * self.normal(3, *shape)
        return phases.sin().sum(1) / math.sqrt(1.5)

    def white_noise(self, *shape: int) -> Tensor:
        """(N, *shape): standard normal, new in every frame."""
        return torch.randn(len(self.index), *shape, device=self.index.device)
