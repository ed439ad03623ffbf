"""Step many bodies from torch tensors, and ask how an elbow depends on its hand."""

import numpy as np
import torch

from humanik_ros import JOINT_NAMES, BatchTracker, Skeleton
from humanik_ros.motion.scripted import scripted_poses

device = "cuda" if torch.cuda.is_available() else "cpu"
tracker = BatchTracker([Skeleton.from_height(1.75)] * 256, device)
poses = torch.tensor(scripted_poses(np.linspace(0, 30, 256)), device=device)
heads, lefts, rights = poses.unbind(1)

bodies = tracker.step(0.0, heads, lefts.requires_grad_(), rights)
elbows = bodies.positions[:, JOINT_NAMES.index("left_elbow")]
(jacobian,) = torch.autograd.grad(elbows[:, 2].sum(), lefts)
print(f"An elbow rises by {jacobian[:, 2].median():.2f} m for each metre that its hand does.")
