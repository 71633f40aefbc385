# Ogawa and Kobayashi, section 4.2.1: 12 cepstra, their derivatives, and that of the energy.
kind: mfcc
mfcc: {derivatives: 1, energy: derivatives}
