# @package model
defaults: [/model/_plain@_here_, _self_]

conv: bidirectional  # or centred, for one stack with centred padding
channels: {type: int, low: 8, high: 128}
kernel: {type: int, low: 2, high: 9}
blocks: 3
convs_per_block: 1
residual: false
norm: batch
hidden: {type: int, low: 8, high: 128}
pooling: final
dropout: 0.0
head_dropout: 0.2
lr: {type: log, low: 1.0e-4, high: 1.0e-2}
weight_decay: {type: log, low: 1.0e-8, high: 1.0e-3}
batch: {type: int, low: 16, high: 128}
