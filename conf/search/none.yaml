# No search: the model's default values, trained once.
defaults: [standard, _self_]

trials: 0
epochs: [8]
designs: [{}]
