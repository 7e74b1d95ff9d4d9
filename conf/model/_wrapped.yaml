# The structure that is searched around any core network. It has no key that belongs to a core.
level: {type: choice, values: [none, last, mean], default: last}
rescale: {type: choice, values: [false, true], default: false}
absolute: {type: choice, values: [false, true], default: true}
covariates: {type: choice, values: [true, false], default: true}
linear: {type: choice, values: [none, zero, ridge], default: zero}
patch: null
patches: {type: choice, values: [6, 12, 24], default: 12}
sharing: {type: choice, values: [joint, each], default: each}
decoder: {type: choice, values: [0, 16], default: 16}

loss: {type: choice, values: [mse, huber, mae], default: mse}
update: adamw
lr: {type: log, low: 5.0e-4, high: 1.0e-2, default: 2.0e-3}
weight_decay: 0.01
schedule: cosine
averaging: 0.1

starts: []
