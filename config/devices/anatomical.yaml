# Poses of the head joint and the wrist joints themselves, in ROS axes. docs/headsets.md describes
# each key.
left_hand: {thumb: [1, 0, 0], fingers: [0, 1, 0]}
right_hand: {thumb: [1, 0, 0], fingers: [0, -1, 0]}
