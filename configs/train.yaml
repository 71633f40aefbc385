# Defaults and meanings are in lombard/study/settings.py, and in docs/settings.md.
defaults:
  - settings
  - _self_
  - front_end: ratemap
  - model: gmm
  - corpus: demo
  - test_corpus: null
  - protocol: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# A study chooses and fills its own folder, so Hydra keeps only a launcher's files.
hydra:
  run:
    dir: .
  output_subdir: null
  sweep:
    dir: ${cache_dir}/sweeps/${now:%Y-%m-%d_%H-%M-%S}
  help:
    template: |
      Train and test the systems of a study, and write its report.

        python train.py +experiment=NAME [corpus=NAME] [setting=value ...]
        lombard train   +experiment=NAME [corpus=NAME] [setting=value ...]

      $APP_CONFIG_GROUPS
      Settings, each of which can be given as name=value (see docs/settings.md):

      $CONFIG
      With -m, a value of several choices (seed=0,1,2) runs one study for each.
