# A synthetic wind farm, unless dataset.path names a file.
defaults: [_base, _self_]
name: demo
