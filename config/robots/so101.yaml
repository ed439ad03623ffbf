# The SO-101 on a table, driven by the right hand. With five joints it meets the hand's position,
# and comes as near to its orientation as it can.
urdf: package://example-robot-data/robots/so_arm_description/urdf/so101.urdf
base: base_link
root_height: 0.75
mapping: clutch
table: {point: [0, 0, 0]}
arms:
  right:
    tip: gripper_frame_link
    controller: arm_controller
    ready: [0.0, -0.9, 0.8, 0.9, 0.0]
    gripper: {action: gripper_controller/gripper_cmd, joint: gripper, open: 1.2, closed: 0.0}
