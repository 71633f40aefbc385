# @package _global_
# What Studies I and II of Marxer, Barker, Alghamdi and Maddock (2018) share.
snrs: [-12, -9, -6, -3, 0]
experiment:
  conditions:
    plain: {style: plain, level: normalised}
    lombard: {style: lombard, level: lombard}
    compensated: {style: lombard, level: normalised}
  published:
    corpus: lombard_grid
    snrs: [-12, -9, -6, -3, 0]
    accuracies:
      plain:
        plain: [45.6, 64.5, 73.6, 79.0, 85.6]
    protocol:
      folds: "50"
      noise: speech_shaped
      rooms: "null"
      model.leaves: "2500"
      model.gaussians: "15000"
      model.start: uniform
      model.learn_pauses: "false"
      model.mono_deltas: "0"
      model.splice: "3"
      model.dimension: "40"
      front_end.ratemap.channels: "32"
      front_end.ratemap.low_frequency: "100.0"
      front_end.ratemap.high_frequency: "7000.0"
      front_end.ratemap.frame_shift: "0.01"
