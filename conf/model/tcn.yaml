# Ablation: the convolutions alone.
defaults: [tcn_bigru_attn, _self_]

blocks: {low: 2, high: 4, default: 3}
cell: none
hidden: 32
pooling: final
