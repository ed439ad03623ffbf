# PAL Robotics Talos: both arms, their grippers, and the head.
urdf: package://example-robot-data/robots/talos_data/robots/talos_reduced.urdf
base: torso_2_link
root_height: 1.086
mapping: body
arms:
  left:
    tip: arm_left_7_link
    controller: arm_left_controller
    ready: [0.0, 0.35, 0.0, -1.2, 0.0, 0.0, 0.0]
    fingers: [0, 0, -1]
    thumb: [1, 0, 0]
    gripper: {controller: gripper_left_controller, joint: gripper_left_joint, open: 0.0, closed: -0.95}
  right:
    tip: arm_right_7_link
    controller: arm_right_controller
    ready: [0.0, -0.35, 0.0, -1.2, 0.0, 0.0, 0.0]
    fingers: [0, 0, -1]
    thumb: [1, 0, 0]
    gripper: {controller: gripper_right_controller, joint: gripper_right_joint, open: 0.0, closed: -0.95}
followers:
  head:
    joints: [head_1_joint, head_2_joint]
    controller: head_controller
