# Every key of a model, with nothing searched and nothing added to the network.
# A plain value is fixed. A mapping with a `type` (int, float, log, choice) is searched.
_target_: forecaster.models.network.Network

conv: causal  # centred, bidirectional, multiscale, none
channels: 48
kernel: 3
blocks: 2
convs_per_block: 2
residual: true
norm: none  # weight, batch
cell: gru  # lstm, none
bidirectional: true
hidden: 32
layers: 1
pooling: additive  # dot, final
heads: 4
key_size: 32
layer_norm: false
variable_attention: false
dense: 0
dropout: 0.1
head_dropout: null

level: none  # last, mean
rescale: false
absolute: false
covariates: true
linear: none  # zero, ridge
focus: 1.0  # the latest share of the window that the core sees
patch: null  # steps in a patch; null leaves it to `patches`
patches: null  # patches in a window
sharing: joint  # each
recent: 0
decoder: 0
echo: 0  # season
input_dropout: 0.0

loss: mse  # mae, huber, blend, gaussian
difference_weight: 0.0
far_weight: 0.0
update: adam  # adamw
lr: 1.0e-3
weight_decay: 0.0
clip: 1.0
schedule: constant  # cosine, plateau
batch: 64
shuffle: true
averaging: 0.0
