# ros2_control controllers for robot:=talos output:=position.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    arm_left_controller:
      type: forward_command_controller/ForwardCommandController
    arm_right_controller:
      type: forward_command_controller/ForwardCommandController
    head_controller:
      type: forward_command_controller/ForwardCommandController
    gripper_left_controller:
      type: joint_trajectory_controller/JointTrajectoryController
    gripper_right_controller:
      type: joint_trajectory_controller/JointTrajectoryController

/**/arm_left_controller:
  ros__parameters:
    joints:
      - arm_left_1_joint
      - arm_left_2_joint
      - arm_left_3_joint
      - arm_left_4_joint
      - arm_left_5_joint
      - arm_left_6_joint
      - arm_left_7_joint
    interface_name: position

/**/arm_right_controller:
  ros__parameters:
    joints:
      - arm_right_1_joint
      - arm_right_2_joint
      - arm_right_3_joint
      - arm_right_4_joint
      - arm_right_5_joint
      - arm_right_6_joint
      - arm_right_7_joint
    interface_name: position

/**/head_controller:
  ros__parameters:
    joints:
      - head_1_joint
      - head_2_joint
    interface_name: position

/**/gripper_left_controller:
  ros__parameters:
    joints:
      - gripper_left_joint
    command_interfaces:
      - position
    state_interfaces:
      - position
      - velocity
    state_publish_rate: 1000.0

/**/gripper_right_controller:
  ros__parameters:
    joints:
      - gripper_right_joint
    command_interfaces:
      - position
    state_interfaces:
      - position
      - velocity
    state_publish_rate: 1000.0
