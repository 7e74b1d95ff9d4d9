# Osprey Optimization Algorithm. It has no constants.
_target_: forecaster.search.optimizers.ooa.Osprey
