# Causal residual convolutions, a bidirectional GRU and additive attention.
defaults: [_plain, _wrapped, _self_]

channels: {type: int, low: 32, high: 64, step: 16, default: 32}
kernel: {type: int, low: 2, high: 3, default: 3}
blocks: {type: int, low: 1, high: 2, default: 1}
hidden: {type: int, low: 16, high: 48, step: 16, default: 32}
dropout: {type: float, low: 0.0, high: 0.3, default: 0.1}
