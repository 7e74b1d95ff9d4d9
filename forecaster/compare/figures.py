"""A comparison's figures."""

from itertools import cycle

import numpy as np

from forecaster.compare.convergence import Race
from forecaster.compare.ranking import Ranking
from forecaster.report.gallery import BLUE, DASHES, INK, NARROW, PALETTE, RED, WIDE, Gallery, legend_above
from forecaster.report.model_figures import cost_axes
from forecaster.report.wording import shorten

MOST_METHODS = 40


def draw_ranking(gallery: Gallery, name: str, ranking: Ranking) -> None:
    """Every seed's test error, beside the best baseline's."""
    methods, baseline, means = ranking.methods[:MOST_METHODS], ranking.baselines[0], ranking.means["mse_scaled"]
    rows, errors = np.arange(len(methods)), ranking.errors[methods].to_numpy()
    with gallery.figure(name, WIDE, 1.1 + 0.2 * len(methods), ranking.task.results[0].synthetic) as figure:
        axes = figure.subplots()
        axes.plot(
            errors.ravel(), np.tile(rows, len(errors)), "o", color=BLUE, alpha=0.5, ms=4.5, mew=0, label="One seed"
        )
        axes.plot(means[methods], rows, "|", color=INK, ms=10, mew=1.5, label="Mean")
        axes.axvline(means[baseline], color=RED, linestyle=DASHES[1], linewidth=1, label=f"Best baseline: {baseline}")
        axes.set_yticks(rows, [shorten(method, 56) for method in methods])
        axes.set(xlabel="Scaled MSE on the test period", ylim=(len(methods) - 0.4, -0.6))
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=7)
        legend_above(figure, 3)


def draw_race(gallery: Gallery, name: str, race: Race, synthetic: bool) -> None:
    """Mean curves, with the range of random search over its seeds as the measure of noise."""
    labels = {optimizer: shorten(optimizer, 44) for optimizer in race.curves}
    columns = min(4, max(1, 44 // (max(map(len, labels.values())) + 5)))
    with gallery.figure(name, NARROW, 2.5 + 0.16 * np.ceil(len(labels) / columns), synthetic) as figure:
        axes, styles = figure.subplots(), zip(cycle(PALETTE), cycle([DASHES[0], *DASHES[2:], DASHES[0], DASHES[1]]))
        for optimizer, curve in race.curves.items():
            colour, dash = (INK, DASHES[1]) if optimizer == race.yardstick else next(styles)
            axes.step(race.costs, curve.mean(axis=1), where="post", color=colour, ls=dash, label=labels[optimizer])
        if race.yardstick:
            seeds = race.curves[race.yardstick]
            axes.fill_between(
                race.costs, seeds.min(axis=1), seeds.max(axis=1), step="post", color=INK, alpha=0.08, lw=0
            )
        cost_axes(axes)
        axes.set_ylabel("Best coarse validation score")
        legend_above(figure, columns)
