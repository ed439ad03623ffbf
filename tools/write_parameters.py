"""Write config/nodes.yaml and descriptions.yaml from the nodes' parameters. A test checks both."""

import json
import textwrap
from pathlib import Path

import yaml

from humanik_ros.nodes.runtime.parameters import PARAMETERS, flattened

PATH = Path(__file__).parents[1] / "config/nodes.yaml"
DESCRIPTIONS = PATH.with_name("descriptions.yaml")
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


def descriptions() -> str:
    """What each parameter means, for the launch files, whose Python has no pydantic."""
    nodes = {
        node: {name: f.description for name, f in schema.model_fields.items() if f.description}
        for node, schema in PARAMETERS.items()
    }
    head = "# For the launch files' arguments. tools/write_parameters.py writes this file.\n"
    return head + yaml.safe_dump(nodes, sort_keys=False, width=200)


if __name__ == "__main__":
    PATH.write_text(text())
    DESCRIPTIONS.write_text(descriptions())
