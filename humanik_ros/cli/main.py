"""The entry point."""

import sys

from typer import Typer

from humanik_ros.cli.demo import demo
from humanik_ros.cli.edit import edit
from humanik_ros.cli.evaluate import evaluate
from humanik_ros.cli.prepare import prepare
from humanik_ros.cli.retarget import retarget
from humanik_ros.cli.solve import solve
from humanik_ros.cli.train import train
from humanik_ros.errors import HumanikError

app = Typer(
    help="A whole body, and robot arms that follow its elbows, from a headset and two controllers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in (demo, solve, retarget, edit, train, evaluate, prepare):
    app.command()(verb)


def main() -> None:
    """Run a verb. Bad input ends with one line that names the cause."""
    try:
        app()
    except (HumanikError, OSError) as error:
        sys.exit(f"humanik: {error}")


if __name__ == "__main__":
    main()
