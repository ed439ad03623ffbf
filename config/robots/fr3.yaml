# Franka Research 3. The preview shows the Panda, whose kinematics it shares, with the FR3's limits.
# A real one's limits and shapes come from its robot_description.
like: panda
rename: {panda_: fr3_}
base: fr3_link0
arms:
  right:
    tip: fr3_hand_tcp
    controller: fr3_arm_controller
    limits:
      - [-2.7437, 2.7437, 2.62]
      - [-1.7837, 1.7837, 2.62]
      - [-2.9007, 2.9007, 2.62]
      - [-3.0421, -0.1518, 2.62]
      - [-2.8065, 2.8065, 5.26]
      - [0.5445, 4.5169, 4.18]
      - [-3.0159, 3.0159, 5.26]
    accelerations: [10, 10, 10, 10, 10, 10, 10]
    # These keep under libfranka's speed limit, which falls toward each end of a joint's range.
    limit_decelerations: [4, 1.7, 2.5, 2.2, 10, 3, 10]
    gripper: {action: franka_gripper/gripper_action, joint: fr3_finger_joint1}
