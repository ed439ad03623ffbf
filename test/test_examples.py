import runpy
import time
from pathlib import Path

import pytest

FIRST, *OTHERS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
EXPECTED = [
    "The operator is 1.7",
    "swivel 60.0 degrees, hand moved 0.000 mm",
    "An elbow rises by 0.",
]


@pytest.mark.parametrize(
    ("path", "text"), list(zip(OTHERS, EXPECTED, strict=True)), ids=lambda p: getattr(p, "stem", "")
)
def test_an_example_prints_its_result(path, text, capsys):
    runpy.run_path(str(path))
    assert text in capsys.readouterr().out


def test_the_first_example_follows_its_handle(monkeypatch):
    names, sleep = {}, time.sleep

    def drag_then_stop(seconds):
        if seconds != 1 / 30:
            sleep(seconds)
        elif names["hand"].position[2] == 1.7:
            raise KeyboardInterrupt
        else:
            names["hand"].position = (0.3, 0.3, 1.7)

    monkeypatch.setattr(time, "sleep", drag_then_stop)
    with pytest.raises(KeyboardInterrupt):
        exec(FIRST.read_text(), names)
    names["server"].stop()
    assert names["body"].positions[20] == pytest.approx((0.3, 0.3, 1.7), abs=1e-4)
