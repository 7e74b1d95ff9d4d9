# The usual hourly ETT benchmark: cuts after rows 8640, 11520 and 14400. Later rows are not scored.
train: 8640
val: 2880
test: 2880
