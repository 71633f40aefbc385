# @package _global_
# Ogawa and Kobayashi's recogniser and adaptation, on any corpus of clean speech.
defaults:
  - override /front_end: mfcc_25
model: {transforms: false, leaves: 2000, gaussians: 32000, gaussians_per_state: 16, mono_deltas: 1}
site:
  snr: 10  # Of the test, in dB(A).
experiment:
  name: mllr
  title: "What MLLR wins back in noise"
  conditions:
    clean: {}
    noisy: {noise: {snr: "${site.snr}"}}
    noise_5dB: {noise: {snr: 5}}
    noise_10dB: {noise: {snr: 10}}
    noise_15dB: {noise: {snr: 15}}
    noise_20dB: {noise: {snr: 20}}
  systems:
    clean: [clean, noisy]
  mllr:
    conditions: [noise_5dB, noise_10dB, noise_15dB, noise_20dB]
    tests: [noisy]
