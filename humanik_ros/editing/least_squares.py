"""One damped least-squares step for the whole skeleton."""

import numpy as np
import torch
from torch import Tensor

from humanik_ros.body.anatomy import IN_USE, PARENTS, PELVIS

_SHIFT = len(PARENTS)
_UNKNOWNS = [(row, axis) for row in (_SHIFT, PELVIS) for axis in range(3)]
_UNKNOWNS += [(joint, axis) for joint, axis in np.argwhere(IN_USE).tolist()]


def damped_step(screws: Tensor, tasks: tuple, mobility: tuple, damping: Tensor) -> Tensor:
    """(23, 3): the step dq that solves (J^T W J + damping M^-1) dq = J^T W e.

    J chains the `tasks`' Jacobians with the joints' `screws`, e and W are the tasks' errors and
    weights, and M is the `mobility` in the direction of descent. `PoseIk` gives the shapes.

    As in Featherstone's articulated-body algorithm, the time is linear in the joints: unknowns are
    eliminated from the leaves to the pelvis, then substituted back. Row 22 is the translation.
    """
    jacobians, errors, weights = tasks
    weighted = jacobians * weights[..., None]
    hessian = list((weighted.mT @ jacobians).unbind(-3))
    rhs = list((weighted.mT @ errors[..., None]).unbind(-3))
    whole_rhs, eliminated = rhs.copy(), {}
    for joint in reversed(range(_SHIFT)):
        for unknown in reversed([u for u in _UNKNOWNS if u[0] % _SHIFT == joint]):
            screw = screws[..., unknown[0], unknown[1], None, :]
            up, down = (part[..., unknown[0], unknown[1], None, None] for part in mobility)
            free = torch.where(screw @ whole_rhs[joint] > 0, up, down)
            coupling = hessian[joint] @ screw.mT
            gain = free / (free * (screw @ coupling) + damping[..., None, None])
            eliminated[unknown] = screw, gain * (screw @ rhs[joint]), gain * coupling.mT
            rhs[joint] = rhs[joint] - coupling * eliminated[unknown][1]
            hessian[joint] = hessian[joint] - coupling * eliminated[unknown][2]
        for totals in (hessian, rhs, whole_rhs) if joint else ():
            totals[PARENTS[joint]] = totals[PARENTS[joint]] + totals[joint]

    twists, values = [torch.zeros_like(rhs[0])] * _SHIFT, {}
    for joint in range(_SHIFT):
        twists[joint] = twists[PARENTS[joint]]
        for unknown in (u for u in _UNKNOWNS if u[0] % _SHIFT == joint):
            screw, value, feedback = eliminated[unknown]
            values[unknown] = value - feedback @ twists[joint]
            twists[joint] = twists[joint] + screw.mT * values[unknown]
    zero = torch.zeros_like(values[_SHIFT, 0])
    entries = [values.get(unknown, zero) for unknown in np.ndindex(_SHIFT + 1, 3)]
    return torch.cat(entries, -1).reshape(screws.shape[:-1])
