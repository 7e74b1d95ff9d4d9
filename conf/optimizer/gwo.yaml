# Grey Wolf Optimizer.
_target_: forecaster.search.optimizers.gwo.GreyWolf
amplitude: 2.0  # a at the start; it falls towards 0
