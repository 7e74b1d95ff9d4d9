"""One table of finished text, written as Markdown, LaTeX or terminal output. The HTML form is a template macro."""

import re
from dataclasses import dataclass, field

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from forecaster.report.wording import printable

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # at the start of a row, \\ would take these for its own
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "×": r"$\times$", "²": r"$^2$", "χ": r"$\chi$"}
    | {"–": "--", "…": r"\dots{}"}
)
ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@dataclass(frozen=True)
class Table:
    title: str
    headers: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    labels: int = 1  # this many leading columns are words, and the rest are numbers
    best: int | None = None  # the row in bold

    def markdown(self) -> str:
        rule = [":--" if column < self.labels else "--:" for column in range(len(self.headers))]
        rows = [[markdown(cell) for cell in row] for row in self.rows]
        if self.best is not None:
            rows[self.best] = [cell and f"**{cell.strip()}**" for cell in rows[self.best]]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in [[*map(markdown, self.headers)], rule, *rows])
        return "\n\n".join([f"## {markdown(self.title)}", grid, *map(markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        rows = [[latex(cell) for cell in row] for row in self.rows]
        if self.best is not None:
            rows[self.best] = [rf"\textbf{{{cell}}}" for cell in rows[self.best]]
        header, *body = (" & ".join(row) + r" \\" for row in [[*map(latex, self.headers)], *rows])
        columns = "l" * self.labels + "r" * (len(self.headers) - self.labels)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex(' '.join([f'{self.title}.', *self.notes]))}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # shrunk only if too wide
            rf"\begin{{tabular}}{{{columns}}}",
            *[r"\toprule", header, r"\midrule", *body, r"\bottomrule"],
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def terminal(self, omit: frozenset[str] = frozenset()) -> RichTable:
        """Cells are Text objects, so that brackets in a name are never read as markup."""
        shown = [column for column, header in enumerate(self.headers) if header not in omit]
        table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
        for column in shown:
            header = Text(printable(self.headers[column]))
            table.add_column(header, justify="left" if column < self.labels else "right", overflow="fold")
        for index, row in enumerate(self.rows):
            cells = [Text(printable(row[column]).replace(" ± ", "±")) for column in shown]
            table.add_row(*cells, style="bold" if index == self.best else None)
        return table


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|$~#]", r"\\\g<0>", printable(text)).translate(ENTITIES)


def latex(text: str) -> str:
    return printable(text).translate(LATEX)
