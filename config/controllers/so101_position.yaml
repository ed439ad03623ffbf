# ros2_control controllers for robot:=so101 output:=position.
controller_manager:
  ros__parameters:
    arm_controller:
      type: forward_command_controller/ForwardCommandController

arm_controller:
  ros__parameters:
    joints:
      - shoulder_pan
      - shoulder_lift
      - elbow_flex
      - wrist_flex
      - wrist_roll
    interface_name: position
