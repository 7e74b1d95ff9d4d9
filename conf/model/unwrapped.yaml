# Ablation: TCN-BiGRU-Attention with none of the structure around it.
defaults: [tcn_bigru_attn, _self_]

level: none
rescale: false
absolute: false
covariates: true
linear: none
focus: 1.0
patch: 1
sharing: joint
recent: 0
decoder: 0
echo: 0
input_dropout: 0.0
