train: 0.7
val: 0.15
test: 0.15
