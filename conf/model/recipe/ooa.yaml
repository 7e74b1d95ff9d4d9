# @package model
defaults: [/model/_plain@_here_, _self_]

channels: {type: int, low: 32, high: 128}
kernel: {type: int, low: 2, high: 7}
blocks: {type: int, low: 2, high: 6}
hidden: {type: int, low: 16, high: 64}
layers: {type: int, low: 1, high: 3}
lr: {type: log, low: 1.0e-4, high: 1.0e-2}
dropout: {type: float, low: 0.1, high: 0.5}
clip: null
