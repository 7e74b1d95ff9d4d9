# @package _global_
defaults:
  - override /split: "80_10_10"
  - override /model: recipe/gwo
  - override /optimizer: gwo
  - override /search: recipe/gwo

dataset: {scaler: minmax}
window: {lookback: 24, horizon: 6}
final: {ensemble: 1}
