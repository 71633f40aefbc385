# @package _global_
defaults:
  - /paper/marxer_2018@_global_
experiment:
  name: lombard_mismatched
  title: "Study I: the Lombard effect on a recogniser trained on plain speech"
  systems:
    plain: [plain, lombard, compensated]
  published:
    source: Table 1 of Marxer, Barker, Alghamdi and Maddock (2018)
    accuracies:
      plain:
        lombard: [35.2, 42.9, 48.8, 54.4, 64.6]
        compensated: [47.2, 60.2, 65.2, 69.1, 75.7]
