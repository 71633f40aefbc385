# An HMM for each word, which needs no lexicon.
kind: whole_word
transforms: false
gaussians_per_state: 8
mono_deltas: 2
