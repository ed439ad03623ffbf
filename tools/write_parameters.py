"""Write config/nodes.yaml from the nodes' parameters. A test holds the two equal."""

import json
import textwrap
from pathlib import Path

from humanik_ros.nodes.runtime.parameters import PARAMETERS, flattened

PATH = Path(__file__).parents[1] / "config/nodes.yaml"
_HEAD = """\
# Every parameter of every node, at its default. Each is checked at start and is then read-only.
# To change some, copy their lines to a file of your own and pass that as params:=FILE."""


def text() -> str:
    """Each node's parameters, with their descriptions as comments."""
    lines = [_HEAD]
    for node, schema in PARAMETERS.items():
        lines += ["", f"/**/{node}:", "  ros__parameters:"]
        last_group = ""
        for name, (value, description) in flattened(schema()).items():
            group, _, key = name.rpartition(".")
            if group and group != last_group:
                lines.append(f"    {group}:")
            last_group, indent = group, " " * (6 if group else 4)
            lines += [f"{indent}# {line}" for line in textwrap.wrap(description, 98 - len(indent))]
            lines.append(f"{indent}{key}: {json.dumps(value)}")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(text())
