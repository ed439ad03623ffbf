# NVIDIA Isaac Teleop's ROS 2 publisher with controllers, and no transform_rotation: aim poses in
# OpenXR's axes, on /tf. It publishes no Joy, so a deadman must come from elsewhere.
like: openxr_aim
tf_frames: {head_pose: head, left_hand_pose: left_wrist, right_hand_pose: right_wrist}
