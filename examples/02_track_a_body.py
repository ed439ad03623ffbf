"""A whole body from a head and two hands, frame by frame, with the size estimated on the way."""

import numpy as np

from humanik_ros import JOINT_NAMES, BodyTracker
from humanik_ros.motion.scripted import scripted_poses

tracker, times = BodyTracker(), np.arange(0, 10, 1 / 90)
for time, (head, left, right) in zip(times, scripted_poses(times), strict=True):
    body = tracker.step(time, head, left, right)

print(f"The operator is {tracker.skeleton.height:.2f} m tall.")
print("The right elbow is at", body.positions[JOINT_NAMES.index("right_elbow")].round(2))
print(f"It is swivelled out by {np.degrees(body.swivels[1]):.0f} degrees.")
