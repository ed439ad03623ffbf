# What the retargeter is doing with the joints of one controller.

# left, right, waist or head.
string name

# idle (nothing is sent), engaged or braking.
string phase

# Why the last engagement ended, or the last press was refused. Empty while engaged.
string reason

# What would refuse a press now. Empty if a press would engage.
string fault

# The straight way to the operator's pose would touch something or pass a limit.
bool blocked
