"""Everything that needs validation rows, decided before the retrain uses them up."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from forecaster.data.arrays import thin
from forecaster.evaluation.intervals import FEW_HORIZONS, Intervals, horizons_spanned
from forecaster.final.selection import select
from forecaster.final.stage import Member, Stage
from forecaster.runs.journal import Journal
from forecaster.search.trials import Training, Trial
from forecaster.settings import FinalOptions
from forecaster.training.jobs import Explain, Explanation
from forecaster.training.pool import Crash

EXPLAINED_SAMPLES, EXPLAINED_VALUES, EXPLAINED_INPUTS, ATTENTION_WINDOWS = 512, 2**22, 40, 96
NARROW_FIELD = 0.6


@dataclass(frozen=True)
class Chosen:
    trial: Trial
    training: Training
    member: Member  # as the search left it


@dataclass(frozen=True)
class Settlement:
    chosen: list[Chosen]  # the winner first
    ensemble_score: float
    intervals: Intervals
    diagnostics: dict[str, Any]
    notes: list[str]


def settle(finalists: list[Trial], stage: Stage, journal: Journal, options: FinalOptions) -> Settlement:
    entrants = [
        Chosen(trial, training, Member(trial.candidate.design, journal.weights(training.key), trial.candidate.values))
        for trial in finalists[: 1 if options.ensemble == 1 else None]
        for training in sorted(trial.trainings, key=lambda training: training.outcome.score or 0)
    ]
    task, winner = stage.task, entrants[0]
    question = _question(stage, winner.member)
    explanation = journal.pool.submit(task, question)

    selection = select([entrant.member for entrant in entrants], stage, journal.pool, options)
    chosen = [replace(entrants[pick], member=member) for pick, member in selection.members.items()]
    at = selection.origins
    blend = selection.blend.unscaled(*stage.encoder.target_scaling(stage.timeline, stage.timeline.series[at]))
    # From the members' lookback and not the search's, so that best.yaml gives the same intervals again.
    seen = stage.window.model_copy(update={"longest": max(one.member.design.lookback for one in chosen)})
    intervals = Intervals.calibrate(stage.timeline, at, blend, seen, options.interval)

    try:
        answer = explanation.result()
        notes = _notes(chosen[0], answer, len(set(stage.encoder.sources)))
    except Crash as crash:  # the figures are not worth the run
        answer, notes = Explanation(None, None, {}), [f"Attention and the inputs' importance are missing: {crash}"]
    if horizons_spanned(at, stage.window) < FEW_HORIZONS:
        notes.append(f"The validation period has only {len(at)} windows, so the intervals are a rough guide.")
    return Settlement(chosen, selection.score, intervals, _diagnostics(stage, chosen, question, answer), notes)


def _question(stage: Stage, member: Member) -> Explain:
    groups = defaultdict(list)
    for feature, source in enumerate(stage.encoder.sources):
        groups[source].append(feature)
    val, columns = stage.task.val, stage.encoder.columns
    samples = min(EXPLAINED_SAMPLES, EXPLAINED_VALUES // (member.design.lookback * columns.total))
    samples = max(8, samples // (columns.targets if member.design.sharing == "each" else 1))
    ahead_first = sorted(groups.items(), key=lambda group: group[1][0] < columns.total - columns.ahead)
    shown = dict(ahead_first[:EXPLAINED_INPUTS])
    return Explain(member.design, member.weights, thin(val, samples), val[-min(samples, ATTENTION_WINDOWS) :], shown)


def _diagnostics(stage: Stage, chosen: list[Chosen], question: Explain, answer: Explanation) -> dict[str, Any]:
    design, attention = question.design, None
    if answer.attention is not None and answer.attention.shape[1] == design.patch_count:
        attention = {
            "origins": [str(time) for time in stage.timeline.times[question.attention_origins]],
            "lags": [patch * design.patch_length for patch in reversed(range(design.patch_count))],
            "weights": answer.attention.astype(float).round(5),
        }
    curves = [
        {
            "trial": one.trial.number,
            **dict(zip(("steps", "train", "val"), zip(*one.training.outcome.curve, strict=True), strict=True)),
        }
        for one in chosen
    ]
    return {"curves": curves, "attention": attention, "inputs": answer.importance}


def _notes(winner: Chosen, explanation: Explanation, inputs: int) -> list[str]:
    design = winner.member.design
    notes, field, course = [], explanation.receptive_field, winner.training.outcome.course
    if field is not None and field < NARROW_FIELD * design.patch_count:
        notes.append(
            f"The winner's convolutions see {field * design.patch_length} of the {design.core_steps} steps that its "
            "network is given; later layers join what lies further apart. A larger model.blocks widens their view."
        )
    if course and not course.steps:
        notes.append(
            "Training did not improve the winner, so its network adds nothing: "
            "any gain comes from its lookback, level or linear path."
        )
    if design.confidence < 1:
        notes.append(
            f"The winner's validation gain over its starting point is small and could be chance, so only "
            f"{design.confidence:.0%} of what it learnt is used."
        )
    if inputs > EXPLAINED_INPUTS:
        notes.append(f"Importance was measured for the first {EXPLAINED_INPUTS} of the {inputs} inputs.")
    return notes
