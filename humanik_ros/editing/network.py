"""The SKEL-IK network: message passing along the skeleton from its handles, at three resolutions.

The attention weights depend on the nodes' embeddings, and so on the controls, never on the pose.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from humanik_ros.body.anatomy import JOINT_NAMES
from humanik_ros.editing.graph import MEMBERS, NEIGHBOURS, edges
from humanik_ros.geometry.rotations import constant_like

_HEADS, _KEY, _EMBEDDING = 4, 8, 32
LEVELS = (0, 0, 0, 1, 1, 2, 2, 1, 1, 0, 0, 0)
"""The resolution of each step: six on the joints, four on the limbs, two on the halves."""


class Nodes(NamedTuple):
    """The graph at one resolution.

    Attributes:
        embeddings: (B, N, 32), which joint this is, and its controls. They never change.
        states: (B, N, width).
        adjacency: (..., N, N), with self-loops.
        informed: (B, N, 1), the confidence mask: one where a handle's messages have arrived.
    """

    embeddings: Tensor
    states: Tensor
    adjacency: Tensor
    informed: Tensor

    def normed(self) -> Tensor:
        """The states after a layer norm, in the precision that the layers work in."""
        return functional.layer_norm(self.states.to(self.embeddings.dtype), self.states.shape[-1:])


class AttentionStep(nn.Module):
    """Masked attention, then a gated MLP. Returns the change of each receiver's state."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = (nn.Linear(_EMBEDDING, _HEADS * _KEY) for _ in range(2))
        self.expand = nn.Linear(2 * width + _EMBEDDING, 2 * width)
        self.gate = nn.Linear(_EMBEDDING, 2 * width)
        self.contract = nn.Linear(2 * width, width)
        nn.init.ones_(self.gate.bias)
        nn.init.zeros_(self.contract.weight)

    def forward(
        self, receivers: Nodes, own: Tensor, senders: Nodes, messages: Tensor, mask: Tensor
    ) -> Tensor:
        """`mask` (B, receivers, senders) is one where a receiver may attend to a sender."""
        queries, keys, values = (
            x.unflatten(-1, (_HEADS, -1)).transpose(1, 2)
            for x in (self.query(receivers.embeddings), self.key(senders.embeddings), messages)
        )
        bias = (mask[:, None].to(messages.dtype) - 1) * 1e4
        attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        attended = attended.transpose(1, 2).flatten(2)
        hidden = self.expand(torch.cat([own, attended, receivers.embeddings], -1))
        # The gate lets nodes that share these weights use them differently.
        return self.contract(functional.silu(hidden) * self.gate(receivers.embeddings))


class LevelChange(nn.Module):
    """A step between two resolutions. Each finer node has its own map to or from the coarser."""

    def __init__(self, fine_nodes: int, width: int, inputs: int) -> None:
        super().__init__()
        self.maps = nn.Parameter(torch.randn(fine_nodes * width, inputs) / inputs**0.5 / 3)
        self.step = AttentionStep(width)

    def mapped(self, states: Tensor) -> Tensor:
        """(B, fine nodes, width) from (B, fine nodes, inputs)."""
        return torch.einsum("bnh,nwh->bnw", states, self.maps.unflatten(0, (states.shape[1], -1)))


class SkeletalNetwork(nn.Module):
    """Each joint's features (B, 22, `inputs`) to a change of its position and its rotation."""

    def __init__(self, inputs: int, widths: Sequence[int], levels: Sequence[int] = LEVELS) -> None:
        super().__init__()
        self.levels, width = levels, widths[0]
        self.identities = nn.Parameter(torch.randn(1, len(JOINT_NAMES), _EMBEDDING))
        self.controls = nn.Linear(3, _EMBEDDING)
        layers = nn.Linear(inputs + _EMBEDDING, 2 * width), nn.SiLU(), nn.Linear(2 * width, width)
        self.encoder = nn.Sequential(*layers)
        self.steps = nn.ModuleList(AttentionStep(widths[level]) for level in levels)
        sizes = [(m.shape[1], *w) for m, w in zip(MEMBERS, pairwise(widths), strict=False)]
        self.pools: Any = nn.ModuleList(LevelChange(n, coarse, fine) for n, fine, coarse in sizes)
        self.unpools: Any = nn.ModuleList(LevelChange(n, fine, coarse) for n, fine, coarse in sizes)
        self.decoders = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.answers = nn.ParameterList(torch.zeros(len(JOINT_NAMES), width, n) for n in (3, 6))

    def forward(self, features: Tensor, controls: Tensor, cut: Tensor) -> tuple[Tensor, Tensor]:
        """`controls` (B, 22, 3) are those of `Goals.controls`."""
        embeddings = self.controls(controls)
        embeddings = embeddings + self.identities.to(embeddings.dtype)
        states = 3 * self.encoder(torch.cat([features, embeddings], -1)).float()
        handled = controls[..., 2:]
        nodes = Nodes(embeddings, states, edges(cut), handled)
        finer: list[Nodes] = []
        for index, (level, step) in enumerate(zip(self.levels, self.steps, strict=True)):
            if level > len(finer):
                finer.append(nodes)
                nodes = self._pool(level - 1, nodes)
            elif level < len(finer):
                nodes = self._unpool(level, finer.pop(), nodes, 1 if level else 1 - handled)
            # Only informed nodes send, and only nodes that receive something are updated.
            mask = nodes.adjacency * nodes.informed.mT
            informed = mask.amax(-1, keepdim=True)
            # A handle's own state stays as it is, until the last step reads it out for decoding.
            updates = informed if level or index == len(self.steps) - 1 else informed - handled
            own = nodes.normed()
            states = nodes.states.addcmul(step(nodes, own, nodes, own, mask), updates)
            nodes = nodes._replace(states=states, informed=informed)
        states = nodes.normed()
        shifts, turns = (
            torch.einsum("bjw,jwn->bjn", functional.silu(decoder(states)), answer).float() * 3
            for decoder, answer in zip(self.decoders, self.answers, strict=True)
        )
        return shifts, turns

    def _pool(self, level: int, fine: Nodes) -> Nodes:
        members, pool = constant_like(fine.informed, MEMBERS[level]), self.pools[level]
        messages = pool.mapped(fine.normed())
        coarse = Nodes(
            members / members.sum(1, keepdim=True) @ fine.embeddings,
            (members @ messages).float(),
            constant_like(fine.informed, NEIGHBOURS[level + 1][None]),
            (members * fine.informed.mT).amax(-1, keepdim=True),
        )
        attended = pool.step(coarse, coarse.normed(), fine, messages, members[None])
        return coarse._replace(states=coarse.states + attended)

    def _unpool(self, level: int, fine: Nodes, coarse: Nodes, updates: Tensor | int) -> Nodes:
        """Each node takes its coarser node's message, and attends to its neighbours."""
        unpool = self.unpools[level]
        messages = unpool.mapped(constant_like(fine.informed, MEMBERS[level].T) @ coarse.normed())
        attended = unpool.step(fine, messages, fine, fine.normed(), fine.adjacency)
        states = fine.states + (messages + attended) * updates
        return fine._replace(states=states, informed=torch.ones_like(fine.informed))
