# @package _global_
defaults:
  - /paper/couvreur@_global_
  - /tests: recorded
  - override /model: discrete
  - override /front_end: mfcc_11k
experiment:
  name: speecon_reverb
  title: "Training with synthetic room responses"
  systems:
    CT: ${site.quiet_tests}
    mixMT: ${site.quiet_tests}
    mixMTFT: ${site.quiet_tests}
    mixFT: ${site.quiet_tests}
