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
  lookback:
  - 8
  - 16
  horizon: 3
  stride: 1
  season: auto
  reach: null
split:
  train: 0.7
  val: 0.15
  test: 0.15
model:
  _target_: forecaster.models.network.Network
  conv: causal
  channels: 4
  kernel:
    type: int
    low: 2
    high: 3
    default: 3
  blocks:
    type: int
    low: 1
    high: 2
    default: 1
  convs_per_block: 2
  residual: true
  norm: none
  cell: gru
  bidirectional: true
  hidden: 4
  layers: 1
  pooling: additive
  heads: 4
  key_size: 32
  layer_norm: false
  variable_attention: false
  dense: 0
  dropout:
    type: float
    low: 0.0
    high: 0.3
    default: 0.1
  head_dropout: null
  level:
    type: choice
    values:
    - none
    - last
    - mean
    default: last
  rescale:
    type: choice
    values:
    - false
    - true
    default: false
  absolute:
    type: choice
    values:
    - false
    - true
    default: true
  covariates:
    type: choice
    values:
    - false
    - true
    default: true
  linear:
    type: choice
    values:
    - none
    - zero
    - ridge
    default: zero
  patch: null
  patches:
    type: choice
    values:
    - 6
    - 12
    - 16
    default: 12
  sharing:
    type: choice
    values:
    - joint
    - each
    default: each
  recent: 8
  decoder:
    type: choice
    values:
    - 0
    - 32
    default: 0
  input_dropout:
    type: float
    low: 0.0
    high: 0.3
    default: 0.1
  loss:
    type: choice
    values:
    - mse
    - blend
    - mae
    default: mse
  difference_weight: 0.0
  far_weight: 0.0
  update: adamw
  lr:
    type: log
    low: 0.001
    high: 0.012
    default: 0.003
  weight_decay: 0.2
  clip: 1.0
  schedule: cosine
  batch: 64
  shuffle: true
  averaging: 0.15
  starts:
  - linear: ridge
    loss: mae
    decoder: 32
    lr: 0.007
    input_dropout: 0.0
    lookback: longest
  - linear: ridge
    loss: mae
    absolute: false
    covariates: false
    lr: 0.002
    lookback: longest
  - level: none
    loss: blend
    lr: 0.005
    lookback: shortest
  - absolute: false
    rescale: true
    input_dropout: 0.2
    dropout: 0.2
    lookback: shortest
optimizer:
  _target_: forecaster.search.optimizers.ooa.Osprey
search:
  population: 4
  trials: 0
  epochs:
  - 4.0
  finalists: 2
  epoch_steps: 20
  min_epoch_steps: 20
  patience: 4
  fitness: mse
  repeats: 1
  designs:
  - lookback: 8
    level: mean
  - lookback: 16
    cell: lstm
    pooling: final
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
