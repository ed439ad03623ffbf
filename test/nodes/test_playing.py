import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from network import wait_for
from people import script, scripted_motion
from rclpy.serialization import deserialize_message
from recordings import EPOCH, amass_arrays, csv_text, pose_messages, write_bag
from rosbags.rosbag2 import Reader
from scipy.spatial import KDTree
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from humanik_ros import ANGLE_NAMES
from humanik_ros.motion.bag import writer
from humanik_ros.motion.solved import SolvedMotion
from humanik_ros.nodes.runtime import messages


@pytest.mark.parametrize("name", ["take.csv", "take.npz", "take"])
def test_the_player_plays_every_format_as_anatomical_poses(network, tmp_path, name):
    (times, poses), path = script(), tmp_path / name
    (source := tmp_path / "cm.yaml").write_text("like: anatomical\nunit: cm")
    in_cm = poses[:300] * np.repeat([100, 1], [3, 4])
    if name == "take.npz":
        np.savez(path, **amass_arrays(scripted_motion()))
    elif name == "take.csv":
        path.write_text(csv_text(times[:300], in_cm))
    else:
        write_bag(path, pose_messages(EPOCH + times[:300], in_cm))
    heard = network.record(PoseStamped, "right_hand_pose")
    network.start("pose_player", motion=str(path), source=str(source))
    wait_for(lambda: len(heard) > 10, "poses")
    places = [messages.read_pose(message.pose)[:3] for message in heard[:]]
    assert KDTree(poses[:, 2, :3]).query(places)[0].max() < (0.03 if "npz" in name else 1e-6)


def test_ros_itself_decodes_a_written_bag(tmp_path):
    motion = scripted_motion()
    writer.write_bag(
        tmp_path / "out", SolvedMotion(motion.skeleton, len(motion), 0, iter([motion]))
    )
    kinds = {
        f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}": kind
        for kind in (JointState, String, TFMessage)
    }
    with Reader(tmp_path / "out") as bag:
        last = {
            connection.topic: deserialize_message(data, kinds[connection.msgtype])
            for connection, _, data in bag.messages(stop=10**8 + 1)
        }
    states, pelvis = last["/human/joint_states"], last["/tf"].transforms[0]
    assert states.name == [*ANGLE_NAMES] and [*states.position] == motion.joint_angles[6].tolist()
    assert pelvis.transform.translation.z == motion.positions[6, 0, 2]
    assert messages.seconds(pelvis.header.stamp) == pytest.approx(0.1)
    assert last["/human/robot_description"].data.startswith("<robot")
    assert last["/tf_static"].transforms[0].child_frame_id == "human/floor"
