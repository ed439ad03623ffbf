from humanik_ros.nodes.page.panel import Panel
from humanik_ros.nodes.runtime.graph import TRACKER_STATUS


def test_text_stays_text_a_trouble_is_shown_once_and_silence_is_named():
    panel = Panel()
    assert "body_tracker is silent" in panel.html(0.0)
    panel.note(TRACKER_STATUS, "body_tracker", 10.0, ["<b>rate"], ["no poses on <script>"])
    panel.note("teleop_status", "retargeter", 11.0, [], ["no poses on <script>", "no deadman"])
    html = panel.html(11.0)
    assert "<script" not in html and "&lt;b&gt;rate" in html and "silent" not in html
    assert html.count("no poses on &lt;script&gt;") == html.count("no deadman") == 1
    assert "retargeter is silent; it last said: no poses" in panel.html(14.0)


def test_the_editor_takes_the_trackers_place():
    panel = Panel()
    panel.note(TRACKER_STATUS, "pose_editor", 0.0, [], [])
    assert "pose_editor" in panel.html(0.0) and "body_tracker" not in panel.html(0.0)
