# @package _global_
# A small convolutional network, trained by lattice-free MMI. Of video, it reads the pixels.
model:
  kind: neural
lips:
  features: pixels
  frame_shift: 0.02
