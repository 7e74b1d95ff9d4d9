# Forward and time-reversed convolutions, then a bidirectional GRU's final states.
defaults: [tcn_bigru_attn, _self_]

conv: bidirectional
channels: {low: 16, high: 48, default: 32}
pooling: final
