# A bidirectional LSTM's final states, then two dense layers (the second is the head).
defaults: [_plain, _wrapped, _self_]

conv: none
cell: lstm
hidden: {type: int, low: 32, high: 96, step: 16, default: 64}
layers: {type: int, low: 1, high: 2, default: 1}
pooling: final
dense: 1
dropout: {type: float, low: 0.0, high: 0.3, default: 0.1}
