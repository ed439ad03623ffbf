# Unitree G1 with 29 joints. docs/robots.md describes each key.
urdf: package://example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf
base: torso_link
root_height: 0.793
mapping: body
arms:
  left:
    tip: left_wrist_yaw_link
    controller: left_arm_controller
    ready: [0.0, 0.35, 0.0, 0.3, 0.0, 0.0, 0.0]
    fingers: [1, 0, 0]
    thumb: [0, 0, 1]
  right:
    tip: right_wrist_yaw_link
    controller: right_arm_controller
    ready: [0.0, -0.35, 0.0, 0.3, 0.0, 0.0, 0.0]
    fingers: [1, 0, 0]
    thumb: [0, 0, 1]
