# Half-hourly electricity demand in Victoria, Australia (O'Hara-Wild et al., tsibbledata).
defaults: [_base, _self_]
name: vic_elec
url: https://raw.githubusercontent.com/skforecast/skforecast-datasets/main/data/vic_electricity.csv
sha256: 6fa81bc3552f8822e984900f727584b82b3f10f41d78a1a0cdda2879a29a122e
target: Demand
future: [Holiday]
timezone: Australia/Melbourne
