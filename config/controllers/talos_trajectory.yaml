# ros2_control controllers for robot:=talos output:=trajectory.
controller_manager:
  ros__parameters:
    left_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    right_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    head_controller:
      type: joint_trajectory_controller/JointTrajectoryController

left_arm_controller:
  ros__parameters:
    joints:
      - arm_left_1_joint
      - arm_left_2_joint
      - arm_left_3_joint
      - arm_left_4_joint
      - arm_left_5_joint
      - arm_left_6_joint
      - arm_left_7_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Without this, streamed trajectories saw. Humble calls it open_loop_control.
    interpolate_from_desired_state: true

right_arm_controller:
  ros__parameters:
    joints:
      - arm_right_1_joint
      - arm_right_2_joint
      - arm_right_3_joint
      - arm_right_4_joint
      - arm_right_5_joint
      - arm_right_6_joint
      - arm_right_7_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Without this, streamed trajectories saw. Humble calls it open_loop_control.
    interpolate_from_desired_state: true

head_controller:
  ros__parameters:
    joints:
      - head_1_joint
      - head_2_joint
    command_interfaces: [position]
    state_interfaces: [position, velocity]
    # Without this, streamed trajectories saw. Humble calls it open_loop_control.
    interpolate_from_desired_state: true
