# @package _global_
# Synthetic speech, with a study small enough for a few minutes on two cores.
corpus:
  name: demo
default_folds: 3
model:
  gaussians: 1000
  mono_gaussians: 500
beam:
  most_active: 2000  # Its language has only 300 words.
