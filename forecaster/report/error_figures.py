"""Figures of the test forecasts and their errors. Those of raw values show the first target and series."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from forecaster.data.names import counted
from forecaster.report.excerpt import Excerpt
from forecaster.report.gallery import BLUE, DASHES, GREY, INK, NARROW, PALE, PALETTE, RED, WIDE, Gallery, legend_above
from forecaster.report.wording import METRICS, baseline_name, number, shorten
from forecaster.runs.folder import RunFolder

STRETCH = 336  # windows in the printed forecast
TIME_BANDS = 80


class ErrorFigures:
    def __init__(self, gallery: Gallery, run: RunFolder, excerpt: Excerpt) -> None:
        self.gallery, self.excerpt, self.synthetic = gallery, excerpt, run.data["synthetic"]
        self.level = run.metrics["intervals"]["level"]
        baselines = {baseline_name(name): scores for name, scores in run.metrics["baselines"].items()}
        self.scores: dict[str, Any] = {"Model": run.metrics["test"], **baselines}
        series = f" ({shorten(excerpt.series[0], 12)})" if excerpt.series else ""
        self.subject = shorten(excerpt.targets[0], 16 if series else 30) + series
        self.windows = excerpt.borders[1]
        self.errors = (excerpt.forecast[0] - excerpt.actual[0])[:, : self.windows]  # [steps, windows]
        self.ends = sorted({0, len(excerpt.steps) - 1})  # the nearest and the farthest step

    def draw(self) -> None:
        self.forecast()
        self.by_step()
        self.peaks()
        if np.isfinite(self.errors).any():
            self.histogram()
            self.residuals()

    def forecast(self) -> None:
        excerpt, stretch = self.excerpt, self.typical_stretch()
        with self.gallery.figure("forecast", WIDE, 0.9 + 1.5 * len(self.ends), self.synthetic) as figure:
            panels = figure.subplots(len(self.ends), sharex=True, sharey=True, squeeze=False)[:, 0]
            for axes, step in zip(panels, self.ends, strict=True):
                times = excerpt.times[step, : self.windows]
                shown = np.flatnonzero((times >= stretch[0]) & (times <= stretch[1])) if stretch else range(len(times))
                times = times[shown]
                gaps = _gaps(times)
                actual, forecast, lower, upper = (
                    np.insert(cube[0, step, shown], gaps, np.nan)  # no line is drawn across a gap
                    for cube in (excerpt.actual, excerpt.forecast, excerpt.lower, excerpt.upper)
                )
                times = np.insert(times, gaps, times[gaps])
                marker = "." if len(times) < 40 else None
                axes.plot(times, actual, color=INK, linewidth=0.9, marker=marker, label="Actual")
                axes.plot(times, forecast, color=BLUE, linewidth=1.1, marker=marker, label="Forecast")
                axes.fill_between(times, lower, upper, color=BLUE, alpha=0.17, lw=0, label=f"{self.level:.0%} interval")
                axes.set(title=f"{counted(excerpt.steps[step], 'step')} ahead", xmargin=0)
            if stretch:
                panels[0].set_title("The stretch of the test period with the median error", loc="right", color=GREY)
            figure.supylabel(self.subject, size="medium")
            self.time_axis(panels[-1])
            legend_above(figure, 3)

    def typical_stretch(self) -> tuple[Any, Any] | None:
        """The first and last time of a stretch that is neither lucky nor unlucky. None if all of the test fits."""
        near, far = self.excerpt.times[[0, -1], : self.windows]
        count = (far <= near[-1]).sum() // STRETCH  # so that both panels have forecasts all along it
        errors = pd.DataFrame(self.errors[-1, : count * STRETCH].reshape(count, STRETCH) ** 2).mean(axis=1).dropna()
        if errors.empty:
            return None
        start = errors.sort_values(kind="stable").index[len(errors) // 2] * STRETCH
        return far[start], far[start + STRETCH - 1]

    def by_step(self) -> None:
        test = self.scores["Model"]
        metric = "rmse" if len(test["per_target"]) == 1 and self.excerpt.series is None else "mse_scaled"
        steps = np.arange(len(test["per_step"][metric])) + 1
        if len(steps) == 1:
            return
        with self.gallery.figure("error_by_step", NARROW, 2.7, self.synthetic) as figure:
            axes = figure.subplots()
            for (name, scores), colour, dash in zip(self.scores.items(), cycle(PALETTE), cycle(DASHES)):
                errors, ours = np.array(scores["per_step"][metric], float), name == "Model"
                axes.plot(steps, errors, color=colour, ls=dash, lw=1.8 if ours else 1.1, zorder=2 + ours, label=name)
            axes.set(xlabel="Steps ahead", ylabel=METRICS[metric], ylim=(0, None), xmargin=0.02)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            legend_above(figure, 2 if len(self.scores) == 4 else 3)

    def peaks(self) -> None:
        if self.scores["Model"]["peak_mae"] is None:
            return
        with self.gallery.figure("peaks", NARROW, 2.7, self.synthetic) as figure:
            axes, rows = figure.subplots(), np.arange(len(self.scores))
            for metric, label, colour, shift in (("mae", "All values", PALE, -0.19), ("peak_mae", "Peaks", BLUE, 0.19)):
                errors = np.array([scores[metric] for scores in self.scores.values()], float)
                bars = axes.barh(rows + shift, errors, 0.36, color=colour, label=label)
                axes.bar_label(bars, [number(error) for error in errors], padding=2, size=7)
            axes.set_yticks(rows, list(self.scores))
            axes.set(xlabel="MAE", xmargin=0.18, ylim=(len(rows) - 0.5, -0.5))
            axes.tick_params(axis="y", length=0)
            axes.locator_params(axis="x", nbins=5)
            axes.grid(False)
            legend_above(figure, 2)

    def histogram(self) -> None:
        # The outermost errors go into the end bars, so that one spike cannot flatten the picture.
        limit = np.nanquantile(np.abs(self.errors), 0.995) or 1.0
        edges = np.linspace(-limit, limit, 42)
        with self.gallery.figure("error_histogram", NARROW, 2.7, self.synthetic) as figure:
            axes = figure.subplots()
            for step, colour in zip(self.ends, (BLUE, RED), strict=False):
                errors = self.errors[step][np.isfinite(self.errors[step])]
                shares = 100 * np.histogram(errors.clip(-limit, limit), edges)[0] / max(1, len(errors))
                label = f"{counted(self.excerpt.steps[step], 'step')} ahead"
                axes.stairs(shares, edges, fill=True, facecolor=(colour, 0.18), edgecolor=colour, lw=1, label=label)
            axes.axvline(0, color=GREY, linewidth=0.6)
            axes.set(xlabel=f"Error in {self.subject}\n(forecast − actual)", ylabel="Share of forecasts (%)")
            axes.locator_params(axis="x", nbins=6)
            legend_above(figure, 2)

    def residuals(self) -> None:
        count = min(TIME_BANDS, max(1 + self.windows // 4, min(self.windows, 10)))
        bands = np.array_split(np.arange(self.windows), count)
        times = self.excerpt.times[0, [band[len(band) // 2] for band in bands]]
        errors = [self.errors[:, band][np.isfinite(self.errors[:, band])] for band in bands]
        levels = [0.05, 0.25, 0.5, 0.75, 0.95]
        quantiles = np.array([np.quantile(band, levels) if len(band) else np.full(5, np.nan) for band in errors]).T
        gaps = _gaps(times)
        times, quantiles = np.insert(times, gaps, times[gaps]), np.insert(quantiles, gaps, np.nan, axis=1)
        with self.gallery.figure("residuals", NARROW, 2.7, self.synthetic) as figure:
            axes = figure.subplots()
            axes.plot(times, quantiles[2], color=BLUE, linewidth=0.9, label="Median")
            axes.fill_between(times, quantiles[1], quantiles[3], color=BLUE, alpha=0.3, lw=0, label="Middle 50%")
            axes.fill_between(times, quantiles[0], quantiles[4], color=BLUE, alpha=0.14, lw=0, label="Middle 90%")
            axes.axhline(0, color=INK, linewidth=0.6)
            axes.set(ylabel=f"Error in {self.subject}\n(forecast − actual)", xmargin=0)
            self.time_axis(axes, ticks=6)
            legend_above(figure, 3)

    def time_axis(self, axes: Axes, ticks: int = 10) -> None:
        if self.excerpt.times.dtype.kind == "M":
            locator = dates.AutoDateLocator(minticks=3, maxticks=ticks + 1)
            formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S.%f"]  # for ticks years apart, months apart, ...
            firsts, corner = ["", "%Y", *["%d %b"] * 3, "%H:%M"], ["", *["%Y"] * 2, *["%Y-%m-%d"] * 2, "%Y-%m-%d %H:%M"]
            corner = [f"{text} {self.excerpt.zone}".strip() for text in corner]
            labels = dates.ConciseDateFormatter(locator, formats=formats, zero_formats=firsts, offset_formats=corner)
            axes.xaxis.set(major_locator=locator, major_formatter=labels)
        else:
            axes.set_xlabel("Time step")
            axes.xaxis.set_major_locator(MaxNLocator(ticks - 1, integer=True))


def _gaps(times: np.ndarray) -> np.ndarray:
    """The positions just after each break in time. A weekend between business days is not one."""
    spacings = np.diff(times).astype(float)
    return np.flatnonzero(spacings > 5 * np.median(spacings)) + 1 if len(spacings) else np.empty(0, int)
