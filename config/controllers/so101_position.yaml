# ros2_control controllers for robot:=so101 output:=position.
# On Humble, a gripper's type is position_controllers/GripperActionController.
/**/controller_manager:
  ros__parameters:
    update_rate: 100
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    arm_controller:
      type: forward_command_controller/ForwardCommandController
    gripper_controller:
      type: parallel_gripper_action_controller/GripperActionController

/**/arm_controller:
  ros__parameters:
    joints:
      - shoulder_pan
      - shoulder_lift
      - elbow_flex
      - wrist_flex
      - wrist_roll
    interface_name: position

/**/gripper_controller:
  ros__parameters:
    joint: gripper
    allow_stalling: true
