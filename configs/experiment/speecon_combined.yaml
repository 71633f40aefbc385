# @package _global_
defaults:
  - /paper/couvreur@_global_
  - /tests: recorded
  - override /model: discrete
  - override /front_end: mfcc_11k
experiment:
  name: speecon_combined
  title: "Training with room responses and noise together"
  systems:
    CT: ${site.noisy_tests}
    Noise: ${site.noisy_tests}
    Conv: ${site.noisy_tests}
    Conv_Noise: ${site.noisy_tests}
