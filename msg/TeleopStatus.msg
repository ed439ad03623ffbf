# What the retargeter is doing, and why.

# The retargeter's clock. It has no frame.
std_msgs/Header header

# Where commands go: preview, trajectory, position or arm_sdk.
string output

# One for each arm, then the waist and the head if they are driven. Empty until the URDF has come.
GroupStatus[] groups

# Everything that keeps an arm from moving, and what to do about it. Empty while all arms follow.
string[] advice

# Hz: the sets of arm targets that were answered in the last second.
float64 rate

# Seconds from their arrival until the commands were sent: the median over that second.
float64 latency
