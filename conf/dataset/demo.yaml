# A synthetic wind farm, unless dataset.path names a file.
defaults: [base, _self_]
name: demo
