# Ablation: TCN-BiGRU-Attention without level removal, linear path, patches or step decoder.
defaults: [tcn_bigru_attn, _self_]

level: none
rescale: false
absolute: false
covariates: true
linear: none
patch: 1
sharing: joint
decoder: 0
