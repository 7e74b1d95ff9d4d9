# Ablation: an LSTM in one direction.
defaults: [bilstm, _self_]

bidirectional: false
