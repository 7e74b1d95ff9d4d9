# @package _global_
defaults:
  - override /split: "60_20_20"
  - override /model: recipe/pso
  - override /optimizer: pso
  - override /search: recipe/pso

dataset: {scaler: zscore}
window: {lookback: seasons}
final: {ensemble: 1}
