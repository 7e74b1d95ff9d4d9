defaults: [standard, _self_]

trials: 20
epochs: [0.7, 5]
finalists: 4
