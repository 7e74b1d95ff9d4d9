# @package model
defaults: [/model/_plain@_here_, _self_]

conv: none
cell: lstm
hidden: {type: int, low: 32, high: 256}
layers: {type: int, low: 1, high: 3}
pooling: final
dense: 1  # the head is the second dense layer
dropout: {type: float, low: 0.0, high: 0.5}
loss: huber
lr: {type: log, low: 1.0e-4, high: 1.0e-2}
clip: null
schedule: plateau
batch: {type: choice, values: [32, 64, 128], default: 64}
