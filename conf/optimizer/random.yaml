# Uniform random search.
_target_: forecaster.search.optimizers.random.RandomSearch
