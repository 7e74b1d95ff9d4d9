# @package model
defaults: [/model/_plain@_here_, _self_]

norm: weight
kernel: {type: choice, values: [3, 5, 7]}
blocks: {type: int, low: 2, high: 6}
hidden: {type: int, low: 32, high: 256}
layers: 2
layer_norm: true
dropout: {type: float, low: 0.1, high: 0.5}
loss: blend
update: adamw
weight_decay: 0.01
lr: {type: log, low: 1.0e-5, high: 1.0e-2, default: 1.0e-3}
schedule: cosine
batch: {type: choice, values: [32, 64, 128], default: 64}
shuffle: false
