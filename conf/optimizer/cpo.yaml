# Crested Porcupine Optimizer.
_target_: forecaster.search.optimizers.cpo.CrestedPorcupine
cycles: 2  # T: how often the population shrinks
convergence: 0.2  # alpha: the smallest step factor of an attack
odour_share: 0.8  # Tf: odour's share of the exploiting moves; the rest are attacks
min_active: 0.5  # the share of the population still moving at the end of a cycle
odour_scale: 0.01  # the size of odour's random term
