train: 0.6
val: 0.2
test: 0.2
