train: 0.7
val: 0.1
test: 0.2
