# For the launch files' arguments. tools/write_parameters.py writes this file.
body_tracker:
  source: 'A preset in config/devices, or a YAML file: the bridge''s topics, axes and buttons.'
  height: The operator's, in metres; 0 takes it from a file or estimates it.
  arm_span: Metres from fingertip to fingertip; 0 means the height.
  skeleton_file: A BVH file whose bones are the operator's.
  profile: A YAML file that a calibration is saved to, and read from at start.
  seated: The operator sits. Matters only if the origin is at the head.
  extra_trackers: Also take elbow, waist and foot poses.
  device: cpu, cuda or cuda:N.
  weights: A file from `humanik train`, in place of the shipped weights.
  pose_timeout: Seconds that a silent head or hand is repeated for, until it is lost.
  world_frame: The robot's fixed frame, with z up and its origin on the floor.
  origin: 'Where human/floor is in it: x and y in metres, yaw in radians.'
retargeter:
  robot: A preset in config/robots, or a YAML file.
  source: 'A preset in config/devices, or a YAML file: the bridge''s topics, axes and buttons.'
  output: preview (only the simulated robot), trajectory, position or arm_sdk.
  urdf: A URDF file to use in place of the robot_description topic.
  scale: Times the hand's motion; 0 takes the robot's. Can be set while running.
  speed: The tip's greatest m/s; 0 takes the robot's. Can be set while running.
pose_player:
  motion: A bag, or a BVH, AMASS or CSV file; empty for the scripted operator.
  source: 'The device that made a bag or a CSV file: a preset or a YAML file.'
  rate: Poses a second.
  loop: Start again at the end.
  joy: Hold both deadmen of a retargeter whose output is preview. No other hears them.
pose_editor:
  motion: A BVH or AMASS file to take the base pose from; empty for the script.
  time: Seconds into it.
  height: The scripted body's, in metres.
  device: cpu, cuda or cuda:N.
  weights: A file from `humanik train --model editor`.
  joy: Hold both deadmen of a retargeter whose output is preview. No other hears them.
  world_frame: The robot's fixed frame, with z up and its origin on the floor.
  origin: 'Where edited/floor is in it: x and y in metres, yaw in radians.'
simulated_robot:
  robot: A preset in config/robots, or a YAML file.
  world_frame: The robot's fixed frame, with z up and its origin on the floor.
  origin: 'Where the robot stands: x and y in metres, yaw in radians.'
  frame_prefix: Put before each of the robot's TF frames.
robot_display:
  robot: A preset in config/robots, or a YAML file.
  output: The retargeter's. arm_sdk reads lowstate, and others joint_states.
  urdf: A URDF file to use in place of the robot_description topic.
  world_frame: One of the robot's links, or a frame on the floor under it. Its z is up.
  origin: 'Where the robot stands: x and y in metres, yaw in radians, in display/floor.'
viewer:
  host: The address to serve on. The page has no password.
  port: The first port to try.
