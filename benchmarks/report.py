"""Printing results as Markdown tables."""

from collections.abc import Iterable, Mapping


def table(
    title: str, rows: Mapping[str, Mapping[str, object]], columns: Iterable[str] = ()
) -> None:
    """Print `rows`, each a name and its figures, with all their columns or only `columns`."""
    names = list(columns or dict.fromkeys(key for row in rows.values() for key in row))
    print(f"\n| {title} | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for name, row in rows.items():
        values = (row.get(key, "") for key in names)
        cells = (f"{value:.2f}" if isinstance(value, float) else str(value) for value in values)
        print(
            f"| {name} | {' | '.join(cells)} |",
            flush=True,
        )
