defaults: [standard, _self_]

trials: 20
epochs: [0.5, 5]
finalists: 3
