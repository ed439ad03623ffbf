# Franka Emika Panda on a table, driven by the right hand.
urdf: package://example-robot-data/robots/panda_description/urdf/panda.urdf
base: panda_link0
root_height: 0.75
mapping: clutch
joint_states: [franka/joint_states]
update_rate: 1000
table: {point: [0, 0, 0]}
arms:
  right:
    tip: panda_hand_tcp
    controller: panda_arm_controller
    ready: [0.0, -0.6, 0.0, -2.5, 0.0, 1.9, 0.785]
    accelerations: [15, 7.5, 10, 12.5, 15, 20, 20]  # Past these, libfranka stops the arm.
    swivel_sign: -1  # The elbow is above the hand, so this makes it go out when the operator's does.
    gripper:
      action: panda_gripper/gripper_action
      joint: panda_finger_joint1
      open: 0.039  # The hand refuses a width above the one it measured, which can be under 80 mm.
      closed: 0.0
      preempts: false
