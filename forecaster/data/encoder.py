"""Turning a timeline into the scaled, filled numbers that models see, and forecasts back into the user's units."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from forecaster.data.arrays import Arrays, Columns
from forecaster.data.calendar import calendar_feature
from forecaster.data.cleaning import Cleaning, fill_forward
from forecaster.data.features import Feature, choose_features
from forecaster.data.options import DatasetOptions
from forecaster.data.split import Window
from forecaster.data.timeline import Timeline
from forecaster.record import Record

LARGEST = 1e6  # no scaled input is larger, so that a wild value cannot overflow float32


class Scale(Record):
    """What the fitted rows showed of one column in one series."""

    center: float = 0.0
    scale: float = 1.0
    mean: float = 0.0
    low: float = 0.0
    high: float = 0.0
    limits: tuple[float, float] | None = None  # for outliers


class Encoder(Record):
    features: list[Feature]
    unused: dict[str, str]  # column: why it gives no feature
    scaler: str
    cleaning: Cleaning
    scales: dict[str, dict[str, Scale]]  # by series, then column

    @property
    def columns(self) -> Columns:
        count = Counter(feature.group for feature in self.features)
        return Columns(count["targets"], count["past"], count["known"], count["calendar"])

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def sources(self) -> list[str]:
        return [feature.source for feature in self.features]

    @property
    def floor(self) -> np.ndarray:
        """The least forecast of each target: 0 for one that reaches zero and never goes below, such as solar power."""
        fitted = [[scales[name] for scales in self.scales.values()] for name in self.sources[: self.columns.targets]]
        lowest = [min((one.low for one in scales if one.high > one.low), default=np.nan) for scales in fitted]
        return np.where(np.array(lowest) == 0, 0, -np.inf)

    def encode(self, timeline: Timeline) -> Arrays:
        center, scale = self.scaling(timeline)
        series = timeline.series if timeline.series_count > 1 else 0
        inputs = np.empty((len(timeline), len(self.features)), np.float32)
        for index, values in enumerate(self._unscaled_columns(timeline)):
            inputs[:, index] = np.clip((values - center[series, index]) / scale[series, index], -LARGEST, LARGEST)
        targets = np.empty(timeline.targets.shape, np.float32)
        for index, values in enumerate(timeline.targets.T):
            targets[:, index] = (values - center[series, index]) / scale[series, index]
        return Arrays(inputs, targets, self.columns)

    def unscaled(self, timeline: Timeline) -> np.ndarray:
        """Every feature filled and cleaned, in its own units: float64 [rows, features]."""
        return np.column_stack(list(self._unscaled_columns(timeline)))

    def scaling(self, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
        """The center and scale of every feature: float64 [series, features] each."""
        shape = (timeline.series_count, len(self.features))
        center, scale = np.zeros(shape), np.ones(shape)
        for series, scales in enumerate(self._scales(timeline)):
            for index, feature in enumerate(self.features):
                if feature.kind == "value":
                    center[series, index] = scales[feature.source].center
                    scale[series, index] = scales[feature.source].scale
        return center, scale

    def decode(self, scaled: np.ndarray, timeline: Timeline, series: np.ndarray) -> np.ndarray:
        """Scaled forecasts [windows, horizon, targets] in original units, as float64."""
        center, scale, floor = self.target_scaling(timeline, series)
        return np.maximum(scaled * scale + center, floor)

    def target_scaling(self, timeline: Timeline, series: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The targets' center and scale in those series, float64 [len(series), 1, targets] each, and their floor."""
        center, scale = (values[:, : self.columns.targets][series, None] for values in self.scaling(timeline))
        return center, scale, self.floor

    def unusual(self, timeline: Timeline, rows: np.ndarray) -> list[str]:
        """A warning for each column that leaves its fitted range by more than half that range's width."""
        warnings: dict[str, str] = {}
        for name, span, scales in zip(_series_keys(timeline), timeline.spans, self._scales(timeline), strict=True):
            where = f" in series {name!r}" if timeline.series_count > 1 else ""
            if rows[span].any() and name not in self.scales:
                warnings.setdefault("", f"The model was not trained on series {name!r}; it is scaled by its own past.")
            for column, fitted in scales.items():
                values = timeline.column(column)[span][rows[span]]
                excess = np.nan_to_num(np.maximum(fitted.low - values, values - fitted.high))
                if excess.max(initial=0) > 0.5 * (fitted.high - fitted.low or fitted.scale):
                    warnings.setdefault(
                        column,
                        f"{column!r} reaches {values[excess.argmax()]:.6g}{where}, far outside the training range "
                        f"of {fitted.low:.6g} to {fitted.high:.6g}.",
                    )
        return list(warnings.values())

    def _scales(self, timeline: Timeline) -> list[dict[str, Scale]]:
        """By series number. A series that was not fitted is never scored, and is scaled by its own rows."""
        numeric = [feature.source for feature in self.features if feature.kind == "value"]
        return [
            self.scales.get(name)
            or {column: _fit(timeline.column(column)[span], self.scaler, self.cleaning) for column in numeric}
            for name, span in zip(_series_keys(timeline), timeline.spans, strict=True)
        ]

    def _unscaled_columns(self, timeline: Timeline) -> Iterator[np.ndarray]:
        scales = self._scales(timeline)
        local_stamps = timeline.local_stamps()
        for feature in self.features:
            if feature.kind == "calendar":
                yield calendar_feature(feature.name, local_stamps)
                continue
            column = timeline.column(feature.source)
            if feature.kind == "blank":
                yield np.isnan(column).astype(np.float64)
                continue
            if feature.kind == "level":
                labels = timeline.labels[feature.source]
                code = labels.index(feature.level) if feature.level in labels else -1
                column = np.where(np.isnan(column), np.nan, column == code)
            elif feature.kind != "value":
                column = (np.sin if feature.kind == "sin" else np.cos)(np.radians(column))
            result = np.empty(len(timeline))
            for span, fitted in zip(timeline.spans, scales, strict=True):
                scale = fitted[feature.source] if feature.kind == "value" else None
                if scale and feature.group != "known":
                    filled = self.cleaning.apply(column[span], timeline.ticks[span], scale.limits)
                else:
                    filled = fill_forward(column[span])
                result[span] = np.where(np.isnan(filled), scale.mean if scale else 0.0, filled)
            yield result


def fit_encoder(timeline: Timeline, rows: np.ndarray, options: DatasetOptions, window: Window) -> Encoder:
    features, unused = choose_features(timeline, rows, options)
    season = window.season if options.fill == "seasonal" else 1
    cleaning = Cleaning(outliers=options.outliers, season=season, smooth=options.smooth)
    spans = {name: span for name, span in zip(_series_keys(timeline), timeline.spans, strict=True) if rows[span].any()}
    scales: dict[str, dict[str, Scale]] = {name: {} for name in spans}
    for feature in features:
        if feature.kind != "value":
            continue
        column, pooled = timeline.column(feature.source), None
        for name, span in spans.items():
            scale = _fit(column[span][rows[span]], options.scaler, cleaning)
            if scale.low == scale.high and feature.group != "targets":
                # An input that is fixed within a series, such as a capacity, tells the series apart.
                scale = pooled = pooled or _fit(column[rows], options.scaler, Cleaning())
            scales[name][feature.source] = scale
    return Encoder(features=features, unused=unused, scaler=options.scaler, cleaning=cleaning, scales=scales)


def target_spread(timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """The standard deviation of each target's observed values in `rows`, or 1 where flat: [series, targets]."""
    return np.array(
        [
            [_fit(values[rows[span]], "zscore", Cleaning()).scale for values in timeline.targets[span].T]
            for span in timeline.spans
        ]
    )


def _fit(values: np.ndarray, scaler: str, cleaning: Cleaning) -> Scale:
    seen = values[~np.isnan(values)]
    if len(seen) == 0:
        return Scale()
    low, high, mean = float(seen.min()), float(seen.max()), float(seen.mean())
    if low == high:
        return Scale(center=low, mean=low, low=low, high=high)
    center, scale = (low, high - low) if scaler == "minmax" else (mean, float(seen.std()))
    return Scale(center=center, scale=scale, mean=mean, low=low, high=high, limits=cleaning.limits(values))


def _series_keys(timeline: Timeline) -> list[str]:
    return timeline.series_names or [""]
