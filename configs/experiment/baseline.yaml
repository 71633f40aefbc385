# @package _global_
experiment:
  name: baseline
  title: "Baseline: one system for each SNR, trained and tested alike"
  conditions:
    all: {level: normalised}
  systems:
    all: [all]
