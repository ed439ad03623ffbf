"""Reading the robot's arm targets off a body."""

import numpy as np

from humanik_ros.body.anatomy import CHEST, HEAD, PELVIS, joints
from humanik_ros.body.state import Body
from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import to_poses
from humanik_ros.geometry.target import Target

_PLACES = [*joints("wrist", "shoulder"), HEAD, PELVIS]
_FRAMES = [*joints("wrist"), CHEST, CHEST, HEAD, PELVIS]


def arm_targets(body: Body, hands: Floats | None = None) -> list[Target]:
    """The left and the right arm's targets.

    `hands` (2, 7) are the measured wrist poses. Without them, or where a hand is estimated, the
    body's own wrists are taken.
    """
    poses = to_poses(body.positions[_PLACES], body.rotations[_FRAMES])
    if hands is not None:
        np.copyto(poses[:2], hands, where=~body.estimated[1:, None])
    lengths, estimated = body.skeleton.limb_lengths.tolist(), body.estimated.tolist()
    return [
        Target(
            hand=poses[side],
            shoulder=poses[2 + side],
            head=poses[4],
            pelvis=poses[5],
            length=lengths[side],
            swivel=float(body.swivels[side]),
            measured=not (estimated[0] or estimated[1 + side]),
        )
        for side in range(2)
    ]
