# Ablation: a GRU in one direction.
defaults: [bigru, _self_]

bidirectional: false
