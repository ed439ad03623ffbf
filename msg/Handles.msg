# Every handle of the pose editor. A message replaces all that came before, dragged ones too.

JointHandle[] handles

# global, local, place_freeze or pose_freeze. Empty stands for local.
string mode

# The names of the joints that the two freezes hold.
string[] frozen
