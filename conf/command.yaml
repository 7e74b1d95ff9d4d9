# How Hydra itself behaves, for config.yaml and for every run's best.yaml.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  output_subdir: null
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  job:
    name: forecast
  callbacks:
    sweep:
      _target_: forecaster.config.SweepStart
  help:
    template: |
      usage: forecast run [best.yaml] [-m] [-q] [KEY=VALUE ...]

        forecast run dataset.path=data.csv dataset.target=load window.horizon=48
        forecast run -m seed=0,1,2 optimizer=ooa,random

      == Groups (GROUP=CHOICE) ==
      $APP_CONFIG_GROUPS
      == Settings (KEY=VALUE) ==
      $CONFIG
