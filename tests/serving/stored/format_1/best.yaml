# The search's winner. Train it again with: forecast run best.yaml [KEY=VALUE ...]
defaults:
- command
- _self_
dataset:
  name: demo
  path: data.csv
  url: null
  sha256: null
  target: load
  time: null
  features: null
  future: tariff
  future_path: null
  series: null
  timezone: null
  sheet: null
  decimal: auto
  date_order: auto
  step: null
  repeats: auto
  sentinels: auto
  max_gap: null
  calendar: true
  angles: null
  scaler: zscore
  fill: forward
  outliers: none
  smooth: 1
window:
  lookback: 16
  horizon: 3
  stride: 1
  season: auto
  reach: 16
split:
  train: 0.7
  val: 0.15
  test: 0.15
model:
  _target_: forecaster.models.network.Network
  conv: causal
  channels: 4
  kernel: 3
  blocks: 1
  convs_per_block: 2
  residual: true
  norm: none
  cell: lstm
  bidirectional: true
  hidden: 4
  layers: 1
  pooling: final
  heads: 4
  key_size: 32
  layer_norm: false
  variable_attention: false
  dense: 0
  dropout: 0.1
  head_dropout: null
  level: last
  rescale: false
  absolute: true
  covariates: true
  linear: zero
  patch: 2
  sharing: joint
  recent: 8
  decoder: 0
  input_dropout: 0.1
  loss: mse
  difference_weight: 0.0
  far_weight: 0.0
  update: adamw
  lr: 0.003
  weight_decay: 0.2
  clip: 1.0
  schedule: cosine
  batch: 64
  shuffle: true
  averaging: 0.15
optimizer:
  _target_: forecaster.search.optimizers.ooa.Osprey
search:
  population: 4
  trials: 0
  epochs:
  - 4.0
  finalists: 1
  epoch_steps: 20
  min_epoch_steps: 20
  patience: 4
  fitness: mse
  repeats: 1
  designs:
  - {}
  stall: null
  minutes: null
final:
  refit: true
  ensemble: 5
  interval: 0.9
  shrink: true
  all_rows: false
backtest:
  folds: 1
baselines:
  lightgbm: false
report:
  enabled: false
  tensorboard: false
seed: 0
device: cpu
workers: auto
quiet: true
