# @package _global_
defaults:
  - override /split: "70_15_15"
  - override /model: recipe/gjo
  - override /optimizer: gjo
  - override /search: recipe/gjo

dataset: {scaler: minmax}
window: {lookback: 48, horizon: 12}
final: {ensemble: 1}
