# ros2_control controllers for robot:=baxter output:=trajectory.
# On Humble, a gripper's type is position_controllers/GripperActionController.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    left_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    right_arm_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    left_gripper_controller:
      type: parallel_gripper_action_controller/GripperActionController
    right_gripper_controller:
      type: parallel_gripper_action_controller/GripperActionController

/**/left_arm_controller:
  ros__parameters:
    joints:
      - left_s0
      - left_s1
      - left_e0
      - left_e1
      - left_w0
      - left_w1
      - left_w2
    command_interfaces:
      - position
    state_interfaces:
      - position
      - velocity
    state_publish_rate: 1000.0

/**/right_arm_controller:
  ros__parameters:
    joints:
      - right_s0
      - right_s1
      - right_e0
      - right_e1
      - right_w0
      - right_w1
      - right_w2
    command_interfaces:
      - position
    state_interfaces:
      - position
      - velocity
    state_publish_rate: 1000.0

/**/left_gripper_controller:
  ros__parameters:
    joint: l_gripper_l_finger_joint
    allow_stalling: true

/**/right_gripper_controller:
  ros__parameters:
    joint: r_gripper_l_finger_joint
    allow_stalling: true
