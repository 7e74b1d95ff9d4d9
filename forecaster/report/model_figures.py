"""Figures of how the model was found and what it relies on. One with nothing to show is left out."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from forecaster.evaluation.significance import LEVEL
from forecaster.report.gallery import BLUE, GREY, NARROW, PALE, RED, WIDE, Gallery, legend_above
from forecaster.report.trials import importance, progress
from forecaster.report.wording import brief, shorten
from forecaster.runs.folder import RunFolder

MOST_BARS = 12


class ModelFigures:
    def __init__(self, gallery: Gallery, run: RunFolder) -> None:
        self.gallery, self.synthetic = gallery, run.data["synthetic"]
        self.diagnostics, self.trials = run.diagnostics, run.trials()

    def draw(self) -> None:
        self.attention()
        self.loss_curves()
        self.convergence()
        self.hyperparameters()
        self.inputs()

    def attention(self) -> None:
        attention = self.diagnostics["attention"]
        if attention is None:
            return
        lags, origins = np.array(attention["lags"]), attention["origins"]
        weights = np.array(attention["weights"], float).T[np.argsort(lags)]  # [lags, origins]
        with self.gallery.figure("attention", WIDE, 2.6, self.synthetic) as figure:
            axes = figure.subplots()
            image = axes.imshow(weights, aspect="auto", origin="lower", cmap="Blues", vmin=0, interpolation="none")
            rows = np.arange(0, len(lags), -(-len(lags) // 8))
            columns = np.unique(((np.arange(5) + 0.5) * len(origins) / 5).astype(int))
            axes.set_yticks(rows, np.sort(lags)[rows])
            axes.set_xticks(columns, [str(origins[column])[:16].replace("T", " ") for column in columns])
            axes.set(xlabel="Forecast origin", ylabel="Steps before the origin")
            axes.grid(False)
            figure.colorbar(image, label="Attention weight", pad=0.015).outline.set(visible=False)

    def loss_curves(self) -> None:
        curves = [curve for curve in self.diagnostics["curves"] if curve["steps"]]
        if not curves:
            return
        with self.gallery.figure("loss_curves", NARROW, 2.7, self.synthetic) as figure:
            # Two panels, because the loss that is trained on need not be the score that is validated.
            panels = figure.subplots(2, sharex=True)
            for axes, part, label in zip(panels, ("train", "val"), ("Training loss", "Validation"), strict=True):
                winner, *others = ((curve["steps"], np.array(curve[part], float)) for curve in curves)
                axes.plot(*winner, color=BLUE, marker="o", markersize=2.5, zorder=3, label="Winner")
                for index, other in enumerate(others):
                    axes.plot(*other, color=PALE, lw=0.9, marker=".", ms=2, label="" if index else "Other members")
                axes.set_ylabel(label)
                axes.locator_params(axis="y", nbins=4)
            panels[1].set(xlabel="Training steps", xlim=(0, None))
            panels[1].xaxis.set_major_locator(MaxNLocator(5, integer=True))
            figure.align_ylabels()
            legend_above(figure, 2)

    def convergence(self) -> None:
        scored = progress(self.trials).dropna(subset="score")
        if len(scored) < 2:
            return
        # The few very poor candidates are drawn at the top edge, or they would squash the rest into a line.
        best, usual = scored["score"].min(), scored["score"].quantile(0.75)
        ceiling = usual + 2 * (usual - best) or np.inf
        within, beyond = scored[scored["score"] <= ceiling], scored[scored["score"] > ceiling]
        with self.gallery.figure("convergence", NARROW, 2.7, self.synthetic) as figure:
            axes = figure.subplots()
            axes.step(scored["cost"], scored["best"].clip(upper=ceiling), where="post", color=BLUE, label="Best so far")
            axes.plot(within["cost"], within["score"], "o", color=GREY, ms=3, mew=0, alpha=0.7, label="Candidate")
            if len(beyond):
                axes.plot(beyond["cost"], [ceiling] * len(beyond), "^", color=RED, ms=3.5, mew=0, label="Off the scale")
            cost_axes(axes)
            legend_above(figure, 3)

    def hyperparameters(self) -> None:
        shares = importance(self.trials).head(MOST_BARS)
        if len(shares):
            chance = shares["p_value"].to_numpy() >= LEVEL
            self.bars("hyperparameters", shares["share"], chance, "Variance of score ranks explained")

    def inputs(self) -> None:
        rises = pd.Series(self.diagnostics["inputs"], dtype=float).dropna().nlargest(MOST_BARS)
        if len(rises):
            self.bars("inputs", rises, np.full(len(rises), False), "Rise in validation MSE when shuffled")

    def bars(self, name: str, values: pd.Series, chance: np.ndarray, label: str) -> None:
        with self.gallery.figure(name, NARROW, 2.7, self.synthetic) as figure:
            axes, rows = figure.subplots(), np.arange(len(values))
            axes.barh(rows[~chance], values[~chance], 0.68, color=BLUE)
            if chance.any():
                axes.barh(rows[chance], values[chance], 0.68, color=PALE, label="Within chance")
                legend_above(figure, 1)
            for row, value in enumerate(values):
                text = f"{value:,.0%}" if abs(value) >= 0.1 else f"{value:z.1%}"
                axes.annotate(text, (max(value, 0), row), (2, 0), textcoords="offset points", va="center", size=7)
            axes.set_yticks(rows, [shorten(key, 22) for key in values.index])
            right = max(0.01, values.max())
            axes.set(xlim=(min(0, 1.1 * values.min()), 1.18 * right), ylim=(max(len(rows), 5) - 0.5, -0.5))
            axes.set_xlabel(label, loc="right")
            axes.xaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), major_formatter=PercentFormatter(1))
            axes.tick_params(axis="y", length=0)
            axes.grid(False)


def cost_axes(axes: Axes) -> None:
    axes.set(xlabel="Cost (training windows seen)", ylabel="Coarse validation score", xlim=(0, None))
    axes.xaxis.set(
        major_locator=MaxNLocator(7, steps=[1, 2, 5, 10]), major_formatter=FuncFormatter(lambda cost, _: brief(cost))
    )
