population: 10
trials: 60  # candidates in the coarse round
epochs: [0.3, 1.25, 8]  # one round each, from coarse to fine
lr_epochs: null  # the length that `model.lr` is meant for, if not the last round; shorter rounds raise the rate
finalists: 3  # candidates that are promoted to the last round
byes: 4  # the model's starting designs that join them there, whatever their coarse scores
refine: 0  # further candidates for the last round, bred from the best so far
epoch_steps: 300  # the longest epoch, so that a long series does not make a round long
min_epoch_steps: 50  # the shortest, so that a short series is still trained
patience: 4  # epochs without a better validation score before a training stops
fitness: mse  # rmse, mae
repeats: 1  # trainings averaged into each score
designs: []  # hyperparameters that go straight to the last round
stall: null  # end the coarse round after this many candidates without a new best
minutes: null  # end the search after this long
