import json
import os
import shutil
import time

import hosts
import numpy as np
import pytest
from network import wait_for
from people import HEIGHT


@pytest.mark.skipif(
    os.geteuid() or not shutil.which("ip") or not os.access("/dev/net/tun", os.W_OK),
    reason="making network namespaces needs root, iproute2 and /dev/net/tun",
)
def test_over_a_bad_link_with_unequal_clocks_it_follows_holds_and_resumes(network):
    with hosts.Hosts(delay=0.05, loss=0.05) as link:

        def node(host, name, *parameters):
            flags = [word for parameter in parameters for word in ("-p", parameter)]
            network.run(
                *link.command(host, "-m", "humanik_ros.nodes.running", name, "--ros-args", *flags)
            )

        network.run(*link.command(0, hosts.__file__, "clock"))
        node(0, "pose_player", "joy:=true", "rate:=90.0", "use_sim_time:=true")
        node(0, "body_tracker", f"height:={HEIGHT}", "use_sim_time:=true")
        # The bound on the speeds below is for this limit.
        node(1, "retargeter", "guard.max_velocity:=2.0")
        node(1, "simulated_robot")
        watcher = network.run(*link.command(1, hosts.__file__, "watch"))

        def seen(since):
            rows = [
                json.loads(line) for line in watcher.log.split("\n")[:-1] if line.startswith("[1")
            ]
            return [row for row in rows if row[0] > since]

        def follows(since):
            time.sleep(0.5)
            engaged = [q for _, phases, q in seen(since) if phases == ["engaged"] * 2]
            return len(engaged) > 400 and np.ptp(engaged, axis=0).max() > 0.4

        wait_for(lambda: follows(0), "the robot to follow")
        link.is_cut, cut = True, time.time()
        time.sleep(3)
        held = seen(cut + 1)
        link.is_cut, mended = False, time.time()
        wait_for(lambda: follows(mended), "the robot to follow again")
        times, _, path = zip(*seen(cut - 2), strict=True)

    assert {phase for row in held for phase in row[1]} == {"idle"}
    assert np.ptp([row[2] for row in held], axis=0).max() == 0
    speeds = np.abs(np.diff(path[::5], axis=0)).max(axis=1) / np.diff(times[::5])
    assert speeds.max() < 2.5
    first_motion = np.flatnonzero((np.array(times[5::5]) > mended) & (speeds > 0))[0]
    assert speeds[first_motion : first_motion + 2].max() < 0.8
