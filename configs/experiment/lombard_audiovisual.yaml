# @package _global_
defaults:
  - /paper/marxer_2018@_global_
experiment:
  name: lombard_audiovisual
  title: "Sound, lips and their fusion, in plain and Lombard speech"
  modalities: [audio, video, both]
  systems:
    plain: [plain]
    lombard: [lombard]
  published:
    corpus: null
