"""The network's input features, which are invariant to position on the floor and to heading."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from humanik_ros.body.anatomy import HEAD, LINEAGE, joints
from humanik_ros.body.skeleton.bones import TOE_HEIGHT
from humanik_ros.body.tracker.history import History
from humanik_ros.geometry.rotations import axes_of, constant, length, normalized

FEATURES = 315
FIRST_DT = 1e20
"""The `dt` of a first frame, in seconds. It is so long that every filter starts afresh."""
RESET_DT = 1e4
"""The `dt` of a reset, and the longest otherwise. Only the last seen poses outlast it."""

_TIME_CONSTANTS = np.array([0.025, 0.15, 0.8])
_LANDMARKS = ("collar", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")


class TrackerInput(NamedTuple):
    """One frame of input, or many along any leading axes.

    Attributes:
        poses: (3, 7), head, left wrist and right wrist, in the world, all finite.
        lost: (3,), one for a lost pose, else zero.
        dt: (1,), seconds since the frame before, or `FIRST_DT`.
        offsets: (22, 3), the skeleton.
    """

    poses: Tensor
    lost: Tensor
    dt: Tensor
    offsets: Tensor


class Observation(NamedTuple):
    """The input after lost poses are filled in. A pose is four rows: x, y, z axes and position.

    Attributes:
        features: (FEATURES,), for the network.
        head: (4, 3), world.
        hands: (2, 4, 3), world.
        heading: (3, 3), the rotation about z that the features are expressed in.
        stature: (1, 1), the head joint's standing height in metres.
        lost_weight: (2,), zero for a measured hand, rising to one while it is lost, and back after.
        activity: (1,), metres that the trackers have moved recently, with their noise averaged out.
        speed: (1,), their speed together, in m/s.
    """

    features: Tensor
    head: Tensor
    hands: Tensor
    heading: Tensor
    stature: Tensor
    lost_weight: Tensor
    activity: Tensor
    speed: Tensor


def _heading_form() -> np.ndarray:
    """(12, 2): a head's rows to its heading's cosine and sine, up to scale.

    The heading is the head's twist about z, which holds when the person looks straight down or
    lies down. It is singular only upside down, and the tilt puts that beyond any forward bend.
    """
    rows = np.eye(12).reshape(12, 4, 3)[:, :3]
    tilted = rows.swapaxes(1, 2) @ Rotation.from_euler("y", -30, degrees=True).as_matrix()
    return np.stack([tilted[:, 0, 0] + tilted[:, 1, 1], tilted[:, 1, 0] - tilted[:, 0, 1]], axis=1)


class Features(nn.Module):
    """Turns `TrackerInput` into an `Observation`."""

    def __init__(self) -> None:
        super().__init__()
        self.heading_form = constant(_heading_form())
        self.about_z = constant([[1.0, 0, 0, 0, 1, 0, 0, 0, 0], [0, -1, 0, 1, 0, 0, 0, 0, 0]])
        self.z_axis = constant([0.0] * 8 + [1.0])
        self.is_position = constant([[0.0], [0], [0], [1]])
        self.up = constant([0.0, 0, 1])
        self.time_constants = constant(_TIME_CONSTANTS[:, None, None])
        self.lag_gains = constant(0.3 / _TIME_CONSTANTS[:, None, None] ** 0.8)
        levers = np.diag(np.tile([0.05] * 9 + [1.0] * 3, 3))
        self.to_activity = constant(np.kron([[0], [1], [-1]], levers))
        self.to_velocity = constant(np.kron([[1 / _TIME_CONSTANTS[0]], [0], [0]], levers))

        from_head = LINEAGE - LINEAGE[HEAD]
        self.to_toes = constant(from_head[joints("foot")].mean(axis=0, keepdims=True))
        self.to_landmarks = constant(from_head[[joints(name)[0] for name in _LANDMARKS]])
        # What stands in for a pose that has never been seen: standing, with the arms hanging.
        self.standing = constant([*np.eye(3), [0, 0, 0]])
        self.head_height = constant([*np.zeros((3, 3)), [0, 0, 1]])
        self.hanging = constant(
            [[[1, 0, 0], [0, 0, -s], [0, s, 0], [0.05, 0.22 * s, -0.68]] for s in (1.0, -1.0)]
        )

    def forward(self, inputs: TrackerInput, history: History) -> Observation:
        poses, lost, dt, offsets = inputs
        lost, dt = lost[..., None, None], dt[..., None]
        stature = TOE_HEIGHT - (self.to_toes @ offsets)[..., 2:]
        running = (dt < FIRST_DT / 2).to(dt.dtype)
        positions, quaternions = poses.split([3, 4], dim=-1)
        rows = torch.cat([axes_of(quaternions), positions[..., None, :]], dim=-2)

        head, head_lost = rows[..., 0, :, :], lost[..., 0, :, :]
        head = head + head_lost * (self.standing + self.head_height * stature - head)
        head = history.lowpass(head, head_lost * running)
        turn = normalized(head.flatten(-2) @ self.heading_form)
        heading = (turn @ self.about_z + self.z_axis).unflatten(-1, (3, 3))
        origin = (head * self.is_position)[..., None, :, :]

        # A lost hand is carried along with the head, and slides back when it is seen again.
        hands_lost, steps = lost[..., 1:, :, :], dt[..., None]
        absence = history.lowpass(hands_lost, (steps / -0.15).exp())
        lost_weight = ((absence - 0.2) / 0.7).clamp(0, 1)
        hands = (rows[..., 1:, :, :] - origin) @ heading[..., None, :, :]
        hands = hands + hands_lost * (self.hanging - hands)
        decay = torch.maximum(hands_lost, lost_weight ** (steps * 30)) * running[..., None]
        hands = history.lowpass(hands, decay)
        world_hands = hands @ heading.mT[..., None, :, :] + origin

        # Each row's lag behind three low-pass filters of itself encodes its velocity and its path.
        world = torch.cat([head, world_hands.flatten(-3, -2)], dim=-2)[..., None, :, :]
        filtered = history.lowpass(world, self.time_constants / (self.time_constants + steps))
        lags = world - filtered
        speed = length(lags.flatten(-3) @ self.to_velocity)
        scale = (1 + self.is_position * (3 / stature - 1)).tile(3, 1)
        lags = (lags * scale[..., None, :, :] * self.lag_gains).flatten(-3, -2) @ heading
        head_rows = head @ heading * (1 + self.is_position * (self.up - 1))
        local = torch.cat([head_rows, hands.flatten(-3, -2)], dim=-2) * scale
        age = history.lowpass((dt < RESET_DT).to(dt.dtype), 1 / (1 + dt))
        activity = length(filtered.flatten(-3) @ self.to_activity) + 0.01 * (1 - age[..., 0])
        parts = [
            local * 0.6,
            local @ local.mT * 0.4,
            lags,
            self.to_landmarks @ offsets * (3 / stature),
            absence[..., 0],
            age,
            stature - 1.6,
            (dt * 20).clamp(max=1),
            head_lost,
        ]
        features = torch.cat([part.flatten(-2) for part in parts], dim=-1)
        return Observation(
            features, head, world_hands, heading, stature, lost_weight.flatten(-3), activity, speed
        )
