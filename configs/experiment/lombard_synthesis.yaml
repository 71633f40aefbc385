# @package _global_
defaults:
  - /paper/marxer_2018@_global_
experiment:
  name: lombard_synthesis
  title: "How much of the Lombard mismatch does synthesis close?"
  conditions:
    synthetic: {style: plain, level: normalised, lombard: {noise_level: 80}}
  systems:
    plain: [lombard]
    synthetic: [lombard]
    lombard: [lombard]
  reference: [plain, lombard]
  remedy: [plain, synthetic, lombard]
  published:
    corpus: null
