# What one joint of the edited body should do. Set any of the three flags.

# One of humanik_ros.JOINT_NAMES.
string joint

# Where the joint should be: metres in edited/floor.
bool has_position
geometry_msgs/Point position

# How it should be turned in edited/floor. The identity is as in a T-pose facing +x.
bool has_orientation
geometry_msgs/Quaternion orientation

# The point that it should look at: metres in edited/floor.
bool has_look_at
geometry_msgs/Point look_at

# The direction that looks, in the joint's own frame. All zeros stands for +x.
geometry_msgs/Vector3 gaze
