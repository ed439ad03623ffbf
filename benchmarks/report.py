"""Printing results as Markdown tables."""

from collections.abc import Iterable, Mapping


def table(
    title: str, rows: Mapping[str, Mapping[str, object]], columns: Iterable[str] = ()
) -> None:
    """Print `rows`, each a name and its figures, with all their columns or only `columns`."""
    names = list(columns or dict.fromkeys(key for row in rows.values() for key in row))
    print(f"\n| {title} | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for name, row in rows.items():
        cells = (row.get(key, "") for key in names)
        print(
            f"| {name} | {' | '.join(f'{c:.2f}' if isinstance(c, float) else str(c) for c in cells)} |",
            flush=True,
        )
