# UFACTORY xArm7 on a table, driven by the right hand.
urdf: package://example-robot-data/robots/xarm_description/urdf/xarm7.urdf
base: link_base
root_height: 0.75
mapping: clutch
joint_states: [xarm/joint_states, xarm7_traj_controller/controller_state]
update_rate: 150
table: {point: [0, 0, 0]}
arms:
  right:
    tip: link_eef
    controller: xarm7_traj_controller
    ready: [0.0, -0.5, 0.0, 0.8, 0.0, 1.3, 0.0]
    swivel_sign: -1  # The elbow is above the hand, so this makes it go out when the operator's does.
