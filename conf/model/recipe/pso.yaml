# @package model
defaults: [/model/_plain@_here_, _self_]

channels: {type: int, low: 16, high: 128}
blocks: 3
convs_per_block: 1
residual: false
norm: batch
hidden: {type: int, low: 32, high: 256}
pooling: dot
key_size: {type: int, low: 32, high: 128}
lr: {type: log, low: 1.0e-4, high: 1.0e-2}
weight_decay: {type: log, low: 1.0e-5, high: 1.0e-2}
