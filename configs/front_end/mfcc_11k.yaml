# Couvreur et al., section 3.2: 12 cepstra and two derivatives, at 11 kHz.
kind: mfcc
mfcc: {sampling_rate: 11000, energy: none}
