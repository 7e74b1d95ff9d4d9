# The structure that is searched around any core network. It has no key that belongs to a core.
level: {type: choice, values: [none, last, mean], default: last}
rescale: {type: choice, values: [false, true], default: false}
absolute: {type: choice, values: [false, true], default: true}
covariates: {type: choice, values: [false, changes, true], default: true}
linear: {type: choice, values: [zero, ridge], default: ridge}
focus: {type: choice, values: [0.125, 0.25, 1.0], default: 0.25}
patch: null
patches: {type: choice, values: [6, 12], default: 6}
sharing: {type: choice, values: [joint, each], default: each}
recent: 128
decoder: {type: choice, values: [0, 32], default: 32}
echo: {type: choice, values: [0, season], default: season}
input_dropout: {type: float, low: 0.0, high: 0.3, default: 0.1}

loss: {type: choice, values: [gaussian, blend, mae], default: gaussian}
update: adamw
lr: {type: log, low: 1.0e-3, high: 1.2e-2, default: 4.0e-3}
weight_decay: 0.2
schedule: cosine
averaging: 0.15

# The first candidates after the defaults. Each states how it differs from them.
starts:
  # a level that returns to its mean, and other inputs that are easy to learn by heart
  - {level: none, covariates: changes, focus: 1.0, echo: 0, lr: 5.0e-3, lookback: shortest}
  # a level and a spread that drift, or outliers
  - {level: mean, absolute: false, rescale: true, covariates: false, loss: mae}
  # a strong calendar
  - {level: none, focus: 0.125}
  # close to a random walk
  - {linear: zero, decoder: 0, absolute: false, covariates: changes, lr: 3.0e-3, lookback: shortest}
