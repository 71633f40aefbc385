# @package _global_
# Lombard Grid as split by Ma, Petridis and Pantic (2022), scored on every word.
speakers:
  test: [s4, s7, s8, s12, s13, s24, s30, s31, s45, s49, s51, s55]
  validation: [s2, s10, s22, s29, s40, s48]
keywords: false
