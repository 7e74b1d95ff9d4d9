# Hourly oil temperature and loads of an electricity transformer (Zhou et al., ETDataset, CC BY-ND 4.0).
defaults: [_base, _self_]
name: etth2
url: https://raw.githubusercontent.com/zhouhaoyi/ETDataset/main/ETT-small/ETTh2.csv
sha256: a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b
target: OT
