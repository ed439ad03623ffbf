# Universal Robots UR5 on a table, driven by the right hand. Six joints, so it has no swivel.
urdf: package://example-robot-data/robots/ur_description/urdf/ur5_robot.urdf
base: base_link
root_height: 0.75
mapping: clutch
update_rate: 125
table: {point: [0, 0, 0]}
arms:
  right:
    tip: tool0
    controller: ur_arm_controller
    ready: [-0.27, -1.83, 1.93, -1.67, -1.571, -0.27]
