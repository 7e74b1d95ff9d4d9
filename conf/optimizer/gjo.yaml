# Golden Jackal Optimization.
_target_: forecaster.search.optimizers.gjo.GoldenJackal
energy: 1.5  # the prey's largest energy at the start; it falls towards 0
levy_exponent: 1.5  # beta; lower gives longer jumps
levy_scale: 0.05
