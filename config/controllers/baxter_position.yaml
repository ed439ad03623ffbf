# ros2_control controllers for robot:=baxter output:=position.
controller_manager:
  ros__parameters:
    left_arm_controller:
      type: forward_command_controller/ForwardCommandController
    right_arm_controller:
      type: forward_command_controller/ForwardCommandController

left_arm_controller:
  ros__parameters:
    joints:
      - left_s0
      - left_s1
      - left_e0
      - left_e1
      - left_w0
      - left_w1
      - left_w2
    interface_name: position

right_arm_controller:
  ros__parameters:
    joints:
      - right_s0
      - right_s1
      - right_e0
      - right_e1
      - right_w0
      - right_w1
      - right_w2
    interface_name: position
