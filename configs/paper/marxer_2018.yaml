# @package _global_
# What the studies of Marxer, Barker, Alghamdi and Maddock (2018) share.
snrs: [-12, -9, -6, -3, 0]
experiment:
  conditions:
    plain: {style: plain, level: normalised}
    lombard: {style: lombard, level: lombard}
    compensated: {style: lombard, level: normalised}
  reference: [plain, plain]
  published:
    corpus: lombard_grid
    snrs: [-12, -9, -6, -3, 0]
    accuracies:
      plain:
        plain: [45.6, 64.5, 73.6, 79.0, 85.6]
    required:
      grammar: auto|grid
      language_model: "null"
      test_corpus: "null"
      keywords: "true"
      modality: null|audio
      experiment.modalities: "[audio]"
      pool_snrs: "false"
      speakers.test: "[]"
      experiment.conditions.plain.style: plain
      experiment.conditions.plain.level: normalised
      experiment.conditions.lombard.style: lombard
      experiment.conditions.lombard.level: lombard
      experiment.conditions.compensated.style: lombard
      experiment.conditions.compensated.level: normalised
    # Where the paper is silent, our reading of it.
    protocol:
      lexicon: auto|grid
      grammar_weight: "12.0"
      folds: "50"
      noise: speech_shaped
      rooms: "null"
      test_noise: "null"
      test_rooms: "null"
      model.kind: gmm
      model.transforms: "true"
      model.gaussians_per_state: "null"
      model.leaves: "2500"
      model.gaussians: "15000"
      model.start: uniform
      model.learn_pauses: "false"
      model.mono_deltas: "0"
      model.splice: "3"
      model.dimension: "40"
      front_end.kind: ratemap
      front_end.normalisation: utterance
      front_end.ratemap.sampling_rate: "16000"
      front_end.ratemap.smoothing: "0.008"
      front_end.ratemap.channels: "32"
      front_end.ratemap.low_frequency: "100.0"
      front_end.ratemap.high_frequency: "7000.0"
      front_end.ratemap.frame_shift: "0.01"
