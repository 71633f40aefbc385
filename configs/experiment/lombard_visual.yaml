# @package _global_
defaults:
  - /paper/marxer_2018@_global_
snrs: [.inf]
experiment:
  name: lombard_visual
  title: "Study III: the Lombard effect on lip reading"
  modalities: [video]
  systems:
    plain: [plain, lombard]
    lombard: [lombard]
  published:
    source: Table 4 of Marxer, Barker, Alghamdi and Maddock (2018)
    snrs: [.inf]
    accuracies:
      plain:
        plain: [41.3]
        lombard: [45.9]
      lombard:
        lombard: [51.0]
    required:
      modality: null|video
      experiment.modalities: "[video]"
      corpus.view: front
    protocol:
      lips.features: dct
