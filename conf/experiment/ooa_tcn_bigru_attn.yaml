# @package _global_
defaults:
  - override /split: "60_20_20"
  - override /model: recipe/ooa
  - override /optimizer: ooa
  - override /search: recipe/ooa

dataset: {scaler: minmax}
window: {lookback: 24, horizon: 1}
final: {ensemble: 1}
