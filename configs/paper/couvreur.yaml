# @package _global_
# What Tables 1 to 3 of Couvreur, Gedge, Linhard, Shammass and Vantieghe share.
noise: corpus
rooms: corpus
site:
  # Channels, and regular expressions for places, as the corpus labels them.
  close: close
  medium: medium
  far: far
  quiet: QUIET
  noisy: STREET
  office: OFFICE
  meeting: MEETING
  # In dB(A). An SNR may also be recordings to fit mean and spread to, or `corpus`.
  far_snr: 12
  medium_snr: 25
  spread: 3
  other_noise: speech_shaped  # Of the wrong kind, as the paper's car noise is.
  medium_rooms: null  # By default, `rooms`.
  synthetic_rooms: 15
experiment:
  demo: speecon
  tasks:
    ISD: {items: isolated, grammar: words}
    CDD: {items: connected, grammar: loop}
    CC: {items: commands, grammar: commands}
  conditions:
    CT: &close
      channel: ${site.close}
      place: ${site.quiet}
    Noisy1:
      <<: *close
      noise: &far_noise
        recorded_with: {channel: "${site.far}", place: "${site.noisy}"}
        snr: ${site.far_snr}
        spread: ${site.spread}
    Noisy2:
      <<: *close
      noise: &medium_noise
        recorded_with: {channel: "${site.medium}", place: "${site.noisy}"}
        snr: ${site.medium_snr}
        spread: ${site.spread}
    OtherNoise:
      <<: *close
      noise: {<<: *far_noise, source: "${site.other_noise}"}
    FT: &far
      <<: *close
      rooms:
        recorded_with: {channel: "${site.far}", place: "${site.quiet}"}
        synthetic: ${site.synthetic_rooms}
        per: speaker
    MT: &medium
      <<: *close
      rooms:
        source: ${site.medium_rooms}
        recorded_with: {channel: "${site.medium}", place: "${site.quiet}"}
        synthetic: ${site.synthetic_rooms}
        per: speaker
    FT_Noisy1: {<<: *far, noise: *far_noise}
    MT_Noisy2: {<<: *medium, noise: *medium_noise}
    Mix: {mix: {CT: 2, Noisy2: 1, Noisy1: 1}}
    mixMT: {mix: {CT: 1, MT: 1}}
    mixFT: {mix: {CT: 1, FT: 1}}
    mixMTFT: {mix: {CT: 2, MT: 1, FT: 1}}
    Noise: {mix: {CT: 2, Noisy2: 1, Noisy1: 1}}
    Conv: {mix: {CT: 2, MT: 1, FT: 1}}
    Conv_Noise: {mix: {CT: 2, MT_Noisy2: 1, FT_Noisy1: 1}}
