from geometry_msgs.msg import TransformStamped

from humanik_ros.devices.source import Source
from humanik_ros.devices.tf_frames import TfFrames


def edges(**parents):
    transforms = [TransformStamped(child_frame_id=child) for child in parents]
    for transform, parent in zip(transforms, parents.values(), strict=True):
        transform.header.frame_id = parent
    return transforms


def test_a_baxters_links_are_not_taken_for_the_operator():
    frames = TfFrames(Source.load("isaac_teleop"))
    baxter = edges(head="torso", left_wrist="left_lower_forearm", right_wrist="right_lower_forearm")
    operator = edges(right_wrist="world", lamp="world", head="world")
    assert not frames.pick(baxter)
    assert frames.pick(baxter + operator) == [(2, operator[0]), (0, operator[2])]
    assert [index for index, _ in frames.pick(edges(left_wrist="world") + baxter)] == [1]
