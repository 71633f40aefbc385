# Couvreur et al., section 4.2: 12 cepstra and the energy, with two derivatives, every 16 ms.
kind: mfcc
mfcc: {frame_shift: 0.016, frame_length: 0.032}
