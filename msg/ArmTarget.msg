# One arm of the operator, for a robot's arm to follow.

# The tracker's clock, and the frame of everything below: human/floor.
std_msgs/Header header

# The stamp of the hand's pose, on the headset's clock. Zero if that had none.
builtin_interfaces/Time source_stamp

# The wrist joint as measured, never as the body's limits clamp it. Metres. The thumb is along +x,
# the back of the hand along +z, and the fingers along +y (left) or -y (right).
geometry_msgs/Pose hand

# False while this hand or the head is lost or on its way back; the hand is then an estimate.
bool measured

# Why no robot may follow although the hand is measured, as during a calibration. Usually empty.
string inhibit_reason

# The shoulder joint, estimated. Metres.
geometry_msgs/Point shoulder

# The chest, estimated: x forward, y left, z up.
geometry_msgs/Quaternion torso

# Metres from the shoulder to the wrist of the straight arm.
float64 arm_length

# Radians in the torso's frame. Zero is the elbow down, and positive is outward.
float64 swivel

# The head joint as measured, and the pelvis as estimated. Metres; x forward, y left, z up.
geometry_msgs/Pose head
geometry_msgs/Pose pelvis
