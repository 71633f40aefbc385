# @package _global_
defaults:
  - /paper/couvreur@_global_
  - /tests: recorded
  - override /model: discrete
  - override /front_end: mfcc_11k
experiment:
  name: speecon_noise
  title: "Training with added noise"
  systems:
    CT: ${site.noisy_tests}
    Noisy2: ${site.noisy_tests}
    Mix: ${site.noisy_tests}
    Noisy1: ${site.noisy_tests}
    OtherNoise: ${site.noisy_tests}
