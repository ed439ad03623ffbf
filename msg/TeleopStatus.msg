# What the retargeter is doing, and why.

# The retargeter's clock. It has no frame.
std_msgs/Header header

# Where commands go: preview, trajectory, position or arm_sdk.
string output

# One for each arm, then the waist and the head if they are driven. Empty until the URDF has come.
GroupStatus[] groups
