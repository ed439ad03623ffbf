# teleop-xr's ROS 2 bridge. It sends the aim pose, with every axis renamed to ROS's.
head: {position: [-0.09, 0, -0.05]}
left_hand: {thumb: [1, 0, 1], fingers: [1, 0, -1], position: [-0.098, 0.040, 0.028]}
right_hand: {thumb: [1, 0, 1], fingers: [1, 0, -1], position: [-0.098, -0.040, 0.028]}
topics:
  head_pose: xr/head/pose
  left_hand_pose: xr/controller_left/pose
  right_hand_pose: xr/controller_right/pose
  left_joy: xr/controller_left/joy
  right_joy: xr/controller_right/joy
buttons: {deadman: 1, trigger_axis: 4}
