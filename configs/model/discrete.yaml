# Tied triphones over codewords.
kind: discrete
transforms: false
mono_deltas: 2
