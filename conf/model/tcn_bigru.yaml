# Ablation: no attention.
defaults: [tcn_bigru_attn, _self_]

pooling: final
