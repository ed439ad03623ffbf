# Unitree G1 with 23 joints, five an arm. The preview and arm_sdk use the model with 29, whose arms
# are the same down to the wrist's roll, with the other six joints locked.
like: g1
locked:
  - waist_roll_joint
  - waist_pitch_joint
  - left_wrist_pitch_joint
  - left_wrist_yaw_joint
  - right_wrist_pitch_joint
  - right_wrist_yaw_joint
rename:  # To the names in Unitree's URDF of this model.
  left_wrist_roll_link: left_wrist_roll_rubber_hand
  right_wrist_roll_link: right_wrist_roll_rubber_hand
arms:
  left:
    tip: left_wrist_roll_rubber_hand
    tip_offset: [0.084, 0, 0]  # The link starts in mid-forearm. This is where the g1's tip is.
    ready: [0.0, 0.35, 0.0, 0.3, 0.0]
  right:
    tip: right_wrist_roll_rubber_hand
    tip_offset: [0.084, 0, 0]
    ready: [0.0, -0.35, 0.0, 0.3, 0.0]
