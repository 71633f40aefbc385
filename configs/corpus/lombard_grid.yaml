# @package _global_
corpus:
  name: lombard_grid
default_folds: 50
