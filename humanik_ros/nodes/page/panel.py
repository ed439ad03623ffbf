"""The browser page's text: what each node is doing, and why nothing moves."""

import math
from collections.abc import Sequence
from html import escape

from humanik_ros.nodes.runtime.graph import STATUS_SILENCE, TRACKER_STATUS

_SECTION = '<p style="margin: 0.8em 0 0.2em"><b>{}</b></p>{}'
_FACT = "<div>{}</div>"
_TROUBLE = (
    '<div role="alert" style="margin-top: 0.3em; padding: 0.2em 0.5em; color: #5c2d00; '
    'background: #fff1df; border-left: 3px solid #ff8c19">{}</div>'
)
_PANEL = '<div style="padding: 0 1em 1em; font-size: 0.85em; overflow-wrap: anywhere">{}</div>'


class Panel:
    """The last report on each status topic. The body's topic counts as silent until it has one."""

    def __init__(self) -> None:
        self._reports: dict[str, tuple[str, float, Sequence[str], Sequence[str]]] = {}
        self.note(TRACKER_STATUS, "body_tracker", -math.inf, [], [])

    def note(
        self, topic: str, node: str, now: float, facts: Sequence[str], troubles: Sequence[str]
    ) -> None:
        """Replace the report from `topic`, whichever node sent that."""
        self._reports[topic] = node, now, facts, troubles

    def html(self, now: float) -> str:
        """Every report, with each trouble once. The nodes' text stays text."""
        sections, shown = [], set[str]()
        for node, heard, facts, troubles in self._reports.values():
            if now - heard > STATUS_SILENCE:
                last = f"; it last said: {'; '.join(troubles)}" if troubles else ""
                facts, troubles = [], [f"{node} is silent{last}"]
            rows = [_FACT.format(escape(fact)) for fact in facts]
            rows += [_TROUBLE.format(escape(line)) for line in troubles if line not in shown]
            shown.update(troubles)
            sections.append(_SECTION.format(node, "".join(rows)))
        return _PANEL.format("".join(sections))
