# Every parameter of every node, at its default. Each is checked at start and is then read-only.
# To change some, copy their lines to a file of your own and pass that as params:=FILE.

/**/body_tracker:
  ros__parameters:
    # A preset in config/devices, or a YAML file: the bridge's topics, axes and buttons.
    source: "anatomical"
    # The operator's, in metres; 0 takes it from a file or estimates it.
    height: 0.0
    # Metres from fingertip to fingertip; 0 means the height.
    arm_span: 0.0
    # A BVH file whose bones are the operator's.
    skeleton_file: ""
    # A YAML file that a calibration is saved to, and read from at start.
    profile: ""
    # The operator sits. Matters only if the origin is at the head.
    seated: false
    # Also take elbow, waist and foot poses.
    extra_trackers: false
    # cpu, cuda or cuda:N.
    device: "cpu"
    # A file from `humanik train`, in place of the shipped weights.
    weights: ""
    # Seconds that a silent head or hand is repeated for, until it is lost.
    pose_timeout: 0.75
    # The robot's fixed frame, with z up and its origin on the floor.
    world_frame: "world"
    # Where human/floor is in it: x and y in metres, yaw in radians.
    origin: [0.0, 0.0, 0.0]

/**/retargeter:
  ros__parameters:
    # A preset in config/robots, or a YAML file.
    robot: "g1"
    # A preset in config/devices, or a YAML file: the bridge's topics, axes and buttons.
    source: "anatomical"
    # preview (only the simulated robot), trajectory, position or arm_sdk.
    output: "preview"
    # A URDF file to use in place of the robot_description topic.
    urdf: ""
    # Times the hand's motion; 0 takes the robot's. Can be set while running.
    scale: 0.0
    # The tip's greatest m/s; 0 takes the robot's. Can be set while running.
    speed: 0.0
    guard:
      # The fewest commands a second; new targets are answered at once.
      rate: 100.0
      # rad/s, for each joint; a lower limit in the URDF wins.
      max_velocity: 4.0
      # rad/s^2, for each joint; a lower one in the YAML wins.
      max_acceleration: 20.0
      # rad/s^3, for each joint.
      max_jerk: 500.0
      # rad/s at which an arm closes a gap to a hand that is still.
      engage_velocity: 0.6
      # Share of the hand's velocity that is fed forward; 0 trails by 50 ms.
      anticipation: 1.0
      # Metres kept between the robot's parts, and from the table.
      clearance: 0.003
      # Seconds without a message, a newer stamp or any change in a pose.
      timeout: 0.075
      # Follow the editor's targets although they are perfectly still.
      posed: false
      # Seconds allowed for the way to a trajectory controller and back.
      transit: 0.005
      # Seconds that a delay may grow past its running minimum.
      max_delay: 0.15
      # Radians that a joint may be from all of its recent commands.
      max_lag: 0.2
      # Seconds for which a command counts as recent.
      lag_window: 0.15
      # Metres that a hand may move beyond what its speed explains.
      hand_jump: 0.025
      # Metres that the head may move beyond what its speed explains.
      head_jump: 0.025
      # Radians that a hand may turn beyond what its speed explains.
      hand_turn: 0.5
      # Radians that the head may turn beyond what its speed explains.
      head_turn: 0.06

/**/pose_player:
  ros__parameters:
    # A bag, or a BVH, AMASS or CSV file; empty for the scripted operator.
    motion: ""
    # The device that made a bag or a CSV file: a preset or a YAML file.
    source: "anatomical"
    # Poses a second.
    rate: 60.0
    # Start again at the end.
    loop: true
    # Hold both deadmen of a retargeter whose output is preview. No other hears them.
    joy: false

/**/pose_editor:
  ros__parameters:
    # A BVH or AMASS file to take the base pose from; empty for the script.
    motion: ""
    # Seconds into it.
    time: 0.0
    # The scripted body's, in metres.
    height: 1.75
    # cpu, cuda or cuda:N.
    device: "cpu"
    # A file from `humanik train --model editor`.
    weights: ""
    # Hold both deadmen of a retargeter whose output is preview. No other hears them.
    joy: false
    # The robot's fixed frame, with z up and its origin on the floor.
    world_frame: "world"
    # Where edited/floor is in it: x and y in metres, yaw in radians.
    origin: [0.0, 0.0, 0.0]

/**/simulated_robot:
  ros__parameters:
    # A preset in config/robots, or a YAML file.
    robot: "g1"
    # The robot's fixed frame, with z up and its origin on the floor.
    world_frame: "world"
    # Where the robot stands: x and y in metres, yaw in radians.
    origin: [0.0, 1.3, 0.0]
    # Put before each of the robot's TF frames.
    frame_prefix: ""

/**/robot_display:
  ros__parameters:
    # A preset in config/robots, or a YAML file.
    robot: "g1"
    # The retargeter's. arm_sdk reads lowstate, and others joint_states.
    output: "trajectory"
    # A URDF file to use in place of the robot_description topic.
    urdf: ""
    # One of the robot's links, or a frame on the floor under it. Its z is up.
    world_frame: "world"
    # Where the robot stands: x and y in metres, yaw in radians, in display/floor.
    origin: [0.0, 1.3, 0.0]

/**/viewer:
  ros__parameters:
    # The address to serve on. The page has no password.
    host: "127.0.0.1"
    # The first port to try.
    port: 8080
