# The structure that is searched around any core network. It has no key that belongs to a core.
level: {type: choice, values: [none, last, mean], default: last}
rescale: {type: choice, values: [false, true], default: false}
absolute: {type: choice, values: [false, true], default: true}
covariates: {type: choice, values: [false, true], default: true}
linear: {type: choice, values: [none, zero, ridge], default: zero}
patch: null
patches: {type: choice, values: [6, 12, 16], default: 12}
sharing: {type: choice, values: [joint, each], default: each}
recent: 64
decoder: {type: choice, values: [0, 32], default: 0}
input_dropout: {type: float, low: 0.0, high: 0.3, default: 0.1}

loss: {type: choice, values: [mse, blend, mae], default: mse}
update: adamw
lr: {type: log, low: 1.0e-3, high: 1.2e-2, default: 3.0e-3}
weight_decay: 0.2
schedule: cosine
averaging: 0.15

# The first candidates after the defaults. Each states how it differs from them.
starts:
  # a strong calendar
  - {linear: ridge, loss: mae, decoder: 32, lr: 7.0e-3, input_dropout: 0.0, lookback: longest}
  # a drifting level, or a long horizon
  - {linear: ridge, loss: mae, absolute: false, covariates: false, lr: 2.0e-3, lookback: longest}
  # a level that returns to its mean
  - {level: none, loss: blend, lr: 5.0e-3, lookback: shortest}
  # close to a random walk
  - {absolute: false, rescale: true, input_dropout: 0.2, dropout: 0.2, lookback: shortest}
