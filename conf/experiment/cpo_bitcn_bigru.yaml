# @package _global_
defaults:
  - override /split: "70_15_15"
  - override /model: recipe/cpo
  - override /optimizer: cpo
  - override /search: recipe/cpo

dataset: {scaler: zscore}
window: {lookback: 48, horizon: 1}
final: {ensemble: 1}
