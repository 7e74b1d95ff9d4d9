# Hourly oil temperature and loads of an electricity transformer (Zhou et al., ETDataset, CC BY-ND 4.0).
defaults: [_base, _self_]
name: etth1
url: https://raw.githubusercontent.com/zhouhaoyi/ETDataset/main/ETT-small/ETTh1.csv
sha256: f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066
target: OT
