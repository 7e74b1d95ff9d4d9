"""`forecast compare`, and the summary at the end of a sweep."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from rich.console import Console
from rich.text import Text

from forecaster.compare import sheets, tables
from forecaster.compare.convergence import races
from forecaster.compare.figures import draw_race, draw_ranking
from forecaster.compare.jobs import PAGE, Job, find_jobs, is_sweep
from forecaster.compare.ranking import rank, rank_across
from forecaster.compare.study import Study
from forecaster.errors import InputError
from forecaster.files import write_csv, write_text
from forecaster.report.gallery import Gallery
from forecaster.report.markup import write_page
from forecaster.report.tables import Table, markdown
from forecaster.report.wording import printable

LATEX_HEADER = "% Needs \\usepackage{booktabs,graphicx}. For Chinese names, use XeLaTeX with \\usepackage{ctex}.\n"


@dataclass(frozen=True)
class Section:
    table: Table
    finding: str = ""
    ranking_figure: str = ""
    race_figure: str = ""


def compare(paths: list[Path], output: Path | None, quiet: bool = False) -> None:
    study = Study(find_jobs(paths))
    if not study.tasks:
        causes = "".join(f"; {_fate(job)}" for job in study.jobs[:1])
        raise InputError(f"there is no finished run to compare{causes}")
    if len(paths) > 1 or not is_sweep(paths[0]):  # one sweep over tasks is summarised task by task
        study.require_comparable()
    folder = (output or Path("outputs") / f"compare_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}").expanduser()
    if folder.is_file() or (folder / "run.json").exists():
        raise InputError(f"--output {folder} is a file or a run; choose a new folder")
    _publish(study, folder, quiet)
    print(printable(folder if quiet else folder / PAGE))


def summarise_sweep(sweep: Path, quiet: bool = False) -> None:
    _publish(Study(find_jobs([sweep])), sweep, quiet)
    if not quiet:
        print(printable(sweep / PAGE))


def _publish(study: Study, folder: Path, quiet: bool) -> None:
    write_csv(folder / "summary.csv", sheets.job_sheet(study))  # first, so that it survives whatever follows
    gallery, remarks = Gallery(folder / "figures"), _remarks(study)
    sections = _analyse(study, folder, gallery) if study.tasks else []
    texts = [f"{section.table.markdown()}\n{markdown(section.finding)}".strip() for section in sections]
    write_text(folder / "comparison.md", "\n\n".join(["# Comparison", *map(markdown, remarks), *texts]) + "\n")
    write_text(folder / "comparison.tex", "\n".join([LATEX_HEADER, *(section.table.latex() for section in sections)]))
    links = {job: _link(job, folder) for job in study.jobs}
    write_page(
        folder / PAGE,
        "comparison.html",
        study=study,
        sections=sections,
        remarks=remarks,
        images=gallery.images,
        links=links,
    )
    if not quiet:
        _show(sections, remarks)


def _analyse(study: Study, folder: Path, gallery: Gallery) -> list[Section]:
    rankings = [rank(task) for task in study.tasks]
    overall = rank_across(rankings) if study.crossed else None
    write_csv(folder / "comparison.csv", sheets.method_sheet(rankings))
    write_csv(folder / "pairs.csv", sheets.pair_sheet(rankings, overall))

    synthetic = [task.results[0].synthetic for task in study.tasks]
    sections = [Section(tables.overall_table(overall, any(synthetic)))] if overall else []
    for index, ranking in enumerate(rankings):
        draw_ranking(gallery, name := f"errors_{index + 1}", ranking)
        sections.append(Section(tables.ranking_table(ranking), tables.finding(ranking), ranking_figure=name))
        for number, race in enumerate(races(ranking.task), 1):
            draw_race(gallery, name := f"convergence_{index + 1}_{number}", race, synthetic[index])
            sections.append(Section(tables.race_table(race, ranking.task.name), race_figure=name))
    return sections


def _remarks(study: Study) -> list[str]:
    """What a reader must know before trusting the tables."""
    remarks = [f"Left out: {_fate(job)}" for job in study.jobs if not job.result]
    remarks += [f"Counted once: {job.name} repeats the settings and seed of an earlier run." for job in study.repeats]
    if len(study.tasks) > 1 and not study.crossed:
        remarks.append(
            f"These runs were scored on {len(study.tasks)} different sets of data or windows, "
            "so each is summarised alone and nothing is ranked across them."
        )
    return remarks


def _fate(job: Job) -> str:
    fate = {"failed": f"failed: {job.error}", "damaged": f"cannot be read: {job.error}"}
    return f"job {job.name} {fate.get(job.status, 'is unfinished (`forecast resume` continues it)')}"


def _link(job: Job, folder: Path) -> str:
    """Relative, so that it survives moving the sweep; quoted, so that no folder's name reads as a URL scheme."""
    target = job.path / "report.html" if (job.path / "report.html").is_file() else job.path
    return quote(Path(os.path.relpath(target.resolve(), folder.resolve())).as_posix())


def _show(sections: list[Section], remarks: list[str]) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = 200  # a log file has no margin to fold names at
    said = set()
    for section in sections:
        console.print(Text(f"\n{printable(section.table.title)}", style="bold"))
        console.print(section.table.terminal(omit=tables.NOT_IN_TERMINAL))
        for note in section.table.notes:
            if note not in said:
                console.print(Text(printable(note), style="dim"))
                said.add(note)
        if section.finding:
            console.print(Text(printable(section.finding)))
    for remark in remarks:
        console.print(Text(printable(remark), style="yellow"))
