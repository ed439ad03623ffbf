# ros2_control controllers for robot:=talos output:=position.
controller_manager:
  ros__parameters:
    left_arm_controller:
      type: forward_command_controller/ForwardCommandController
    right_arm_controller:
      type: forward_command_controller/ForwardCommandController
    head_controller:
      type: forward_command_controller/ForwardCommandController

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
    interface_name: position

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
    interface_name: position

head_controller:
  ros__parameters:
    joints:
      - head_1_joint
      - head_2_joint
    interface_name: position
