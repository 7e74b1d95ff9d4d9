# Optuna's Tree-structured Parzen Estimator.
_target_: forecaster.search.optimizers.tpe.TreeParzen
candidates: 24  # points drawn for each one proposed
multivariate: true  # model the hyperparameters jointly
