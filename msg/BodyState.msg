# One tracked body.

# The tracker's clock, and the frame human/floor: z up, with the floor at z = 0.
std_msgs/Header header

# Each joint in header.frame_id, in metres, in the order of humanik_ros.JOINT_NAMES (SMPL's first
# 22). Every orientation is the identity in a T-pose facing +x with the palms down.
geometry_msgs/Pose[22] joints

# Radians, in the order of humanik_ros.ANGLE_NAMES, as on human/joint_states.
float64[] joint_angles

# Radians in the torso's frame: left arm, right arm, left leg, right leg. Zero is an elbow down or
# a knee forward, and positive is outward.
float64[4] swivels

# Head, left hand, right hand: the pose is lost or on its way back, so the joint is a guess.
bool[3] estimated

# Head, left hand, right hand: the pose was measured, but the body's limits keep it from meeting it.
bool[3] missed

# The skeleton: x, y, z in metres from each joint's parent, in the parent's frame.
float64[66] offsets
