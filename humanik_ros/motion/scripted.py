"""A scripted operator, 1.75 m tall, who reaches, pours, turns, crouches and steps, in a loop."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from humanik_ros.geometry.arrays import Floats
from humanik_ros.geometry.poses import to_poses

HEIGHT = 1.75
DURATION = 30.0
_STEPS_A_SECOND = 1.7

# A left hand: metres forward, out and up from the head joint; then degrees of turning the palm
# from inward to down, of raising the fingers, and of pointing them outward.
_READY = (0.30, 0.20, -0.46, 10, 5, -8)
_LOW = (0.13, 0.26, -0.64, 10, -55, 0)
_FORWARD = (0.48, 0.17, -0.22, 40, 12, -5)
_HIGH = (0.30, 0.26, 0.16, 60, 65, 0)
_WIDE = (0.22, 0.61, -0.24, 70, 5, 60)
_HOLD = (0.34, 0.11, -0.34, 0, 15, -25)
_POUR = (0.33, 0.13, -0.25, 115, 0, -55)
_PICK = (0.24, 0.17, -0.58, 15, -45, -5)

# Seconds; the head's x, y, z in metres; degrees that the body turns, and that the head turns
# further and looks down; the left hand; the right hand.
_SCRIPT = [
    (0.0, (0, 0, 1.59, 0, 0, 5), _READY, _READY),
    (2.0, (0, 0, 1.59, 0, 0, 5), _READY, _READY),
    (3.5, (0.03, 0, 1.59, 0, -8, 5), _READY, _FORWARD),
    (5.0, (0.02, 0, 1.60, 0, 10, -20), _HIGH, _READY),
    (6.5, (0, 0, 1.59, 0, 0, 0), _WIDE, _WIDE),
    (8.0, (0.02, 0, 1.59, 0, 0, 20), _READY, _HOLD),
    (9.5, (0.02, 0, 1.59, 0, 0, 20), _READY, _POUR),
    (10.5, (0.02, 0, 1.59, 0, 0, 20), _READY, _POUR),
    (12.0, (0, 0, 1.59, 0, 15, 5), _READY, _READY),
    (14.0, (0, 0.06, 1.59, 55, 10, 5), _FORWARD, _READY),
    (16.5, (0, -0.06, 1.59, -45, -10, 5), _READY, _FORWARD),
    (18.0, (0, 0, 1.59, 0, 0, 10), _READY, _READY),
    (19.7, (0.24, 0, 1.02, 0, 0, 35), _PICK, _PICK),
    (20.5, (0.24, 0, 1.02, 0, 0, 35), _PICK, _PICK),
    (22.2, (0, 0, 1.59, 0, 0, 5), _HOLD, _HOLD),
    (24.5, (1.0, 0, 1.58, 0, 0, 8), _HOLD, _HOLD),
    (25.5, (1.0, 0, 1.59, 0, 0, 8), _FORWARD, _FORWARD),
    (28.5, (0, 0, 1.58, 0, 0, 5), _LOW, _LOW),
    (DURATION, (0, 0, 1.59, 0, 0, 5), _READY, _READY),
]


def scripted_poses(times: Floats, height: float = HEIGHT) -> Floats:
    """(T, 3, 7): the head's and the two wrists' poses at `times` (T,), for a `height`."""
    script = PchipInterpolator([key[0] for key in _SCRIPT], [key[1:] for key in _SCRIPT])
    # Nobody holds perfectly still, and the supervisor takes a pose that does for a frozen one.
    tremor = np.sin(2 * np.pi * times[:, None, None] * np.arange(7, 25).reshape(3, 6) / DURATION)
    head, left, right = (
        script(times % DURATION) + tremor * [0.002, 0.002, 0.002, 0.3, 0.3, 0.3]
    ).swapaxes(0, 1)

    # The head rises over each step, and sways over every other one.
    pace = np.tanh(4 * np.linalg.norm(script(times % DURATION, 1)[:, 0, :2], axis=1))[:, None]
    phase = np.pi * _STEPS_A_SECOND * times
    gait = pace * np.stack(
        [0 * phase, 0.025 * np.sin(phase), 0.012 * np.cos(2 * phase + np.pi)], axis=1
    )
    body = Rotation.from_euler("z", head[:, 3:4], degrees=True)
    positions = [head[:, :3] + body.apply(gait)]
    rotations = [body * Rotation.from_euler("ZY", head[:, 4:], degrees=True)]
    for hand, side in ((left, 1), (right, -1)):
        positions.append(positions[0] + body.apply(hand[:, :3] * [1, side, 1]))
        palm, rise, outward = hand[:, 3:].T
        angles = np.stack([side * (outward - 90), side * rise, palm - 90], axis=1)
        rotations.append(body * Rotation.from_euler("ZXY", angles, degrees=True))
    return to_poses(
        np.stack(positions, axis=1) * (height / HEIGHT),
        np.stack([r.as_matrix() for r in rotations], axis=1),
    )
