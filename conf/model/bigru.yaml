# Ablation: a bidirectional GRU alone.
defaults: [bilstm, _self_]

cell: gru
dense: 0
