"""`forecast inspect`: how a file is read, without training."""

import shlex
from typing import Any

from rich.console import Console
from rich.table import Table

from forecaster.data.load import load
from forecaster.data.names import counted, override
from forecaster.data.options import DatasetOptions, SplitOptions, WindowOptions
from forecaster.data.outlook import outlook
from forecaster.data.split import Window, plan
from forecaster.data.summary import summarise
from forecaster.data.timeline import Timeline
from forecaster.errors import InputError

MOST_COLUMNS = 40  # listed one by one; of any others only the ignored ones are


def show_inspection(options: DatasetOptions, window: WindowOptions, split: SplitOptions, overrides: list[str]) -> None:
    """`overrides` are the user's other arguments, which the suggested command repeats."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    # A first look at a file should not need its target: show every numeric column as one.
    unnamed = options.target is None and not options.synthetic
    timeline = load(options.model_copy(update={"target": "all"}) if unnamed else options)
    try:
        made = plan(timeline, window, split)
    except InputError:
        _show_repairs(console, timeline.repairs)  # they may be why there are too few rows
        raise
    summary = summarise(timeline, made, options)
    undecided = unnamed and len(timeline.target_names) > 1

    console.print(summary["source"], style="bold", soft_wrap=True)
    console.print(
        _facts(summary), "", _columns(summary["columns"], undecided), "", _splits(summary["splits"]), sep="\n"
    )
    _show_repairs(console, summary["repairs"] + _forecast_notes(timeline, made.window))

    arguments = [argument for argument in overrides if not argument.startswith("dataset.path=")]
    command = shlex.join(["forecast", "run", *([f"dataset.path={options.path}"] if options.path else []), *arguments])
    if unnamed:
        command += " " + override("dataset.target", timeline.target_names[-1:])
    choose = " (put the column to forecast, or all, in dataset.target)" if undecided else ""
    console.print(f"\nTo train{choose}:\n  {command}", soft_wrap=True)


def _facts(summary: dict[str, Any]) -> Table:
    gaps, (shortest, longest) = summary["gaps"], summary["lookback"]
    missing = f"{gaps['count']:,}, of {counted(gaps['steps'], 'step')} in all; the longest has {gaps['longest']:,}"
    facts = {
        "Rows": f"{summary['rows']:,}" + (f" in {summary['series']:,} series" if summary["series"] > 1 else ""),
        "Step": summary["step"],
        "Span": f"{summary['start']} to {summary['end']}",
        "Gaps": missing if gaps["count"] else "none",
        "Seasons": " and ".join(map(str, summary["seasons"])) + " steps" if summary["seasons"] else "none found",
        "Lookback": counted(longest, "step") if shortest == longest else f"searched from {shortest} to {longest} steps",
        "Horizon": counted(summary["horizon"], "step"),
    }
    table = Table.grid(padding=(0, 2))
    for label, text in facts.items():
        table.add_row(label, text)
    return table


def _columns(columns: list[dict[str, Any]], undecided: bool) -> Table:
    table = _table("Column", "Role", "Blanks", numbers=1)
    shown = columns[:MOST_COLUMNS] + [other for other in columns[MOST_COLUMNS:] if other["role"].startswith("ignored")]
    for column in shown:
        role = "target or input" if undecided and column["role"] == "target" else column["role"]
        table.add_row(column["name"], role, f"{column['blanks']:,}" if column["blanks"] else "")
    if len(shown) < len(columns):
        table.add_row(f"and {len(columns) - len(shown):,} more")
    return table


def _splits(splits: dict[str, dict[str, Any]]) -> Table:
    table = _table("Part", "From", "To", "Rows", "Windows", numbers=2)
    for name, part in splits.items():
        table.add_row(name, part["start"], part["end"], f"{part['rows']:,}", f"{part['windows']:,}")
    return table


def _table(*headings: str, numbers: int) -> Table:
    """The last `numbers` columns are aligned right."""
    table = Table(box=None, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index >= len(headings) - numbers else "left", overflow="fold")
    return table


def _show_repairs(console: Console, lines: list[str]) -> None:
    if lines:
        console.print("\nRepairs and notes", style="bold")
    for line in lines:
        console.print(f"- {line}", soft_wrap=True)


def _forecast_notes(timeline: Timeline, window: Window) -> list[str]:
    """What would keep a run from forecasting past the end of the data."""
    try:
        ahead = outlook(timeline, window)
    except InputError as error:
        return [str(error)]
    return [note for note in (ahead.needs, ahead.skipped) if note]
