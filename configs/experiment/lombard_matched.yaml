# @package _global_
defaults:
  - /paper/marxer_2018@_global_
experiment:
  name: lombard_matched
  title: "Study II: the Lombard effect when training matches the test"
  systems:
    plain: [plain]
    lombard: [lombard]
    compensated: [compensated]
  published:
    source: Table 3 of Marxer, Barker, Alghamdi and Maddock (2018)
    accuracies:
      lombard:
        lombard: [75.9, 80.2, 83.7, 85.6, 88.3]
      compensated:
        compensated: [64.1, 71.0, 76.1, 78.9, 82.0]
