# @package _global_
# Figure 1 of Couvreur et al.: baseline, cross and adaptation tests of a digit recogniser.
defaults:
  - override /model: whole_word
  - override /front_end: mfcc_39
noise: session
rooms: corpus
site:
  close: close
  medium: medium
  far: far
  office: OFFICE
  digits: isolated|connected
  far_snr: corpus  # Fitted to what the training speakers' far microphone recorded.
  medium_snr: corpus
  taps: 2048  # Of each response.
experiment:
  name: speecon_channels
  title: "Real and simulated training for the medium and far microphones"
  demo: speecon
  tasks:
    digits: {items: "${site.digits}", grammar: loop}
  conditions:
    close: &close {channel: "${site.close}", place: "${site.office}", task: "${site.digits}"}
    medium: {<<: *close, channel: "${site.medium}"}
    far: {<<: *close, channel: "${site.far}"}
    medium_conv: &medium_conv
      <<: *close
      rooms: {recorded_with: &medium {channel: "${site.medium}", place: "${site.office}"}, taps: "${site.taps}", per: session}
    medium_noise:
      <<: *close
      noise: &medium_noise {recorded_with: *medium, snr: "${site.medium_snr}"}
    medium_conv_noise: {<<: *medium_conv, noise: *medium_noise}
    far_conv: &far_conv
      <<: *close
      rooms: {recorded_with: &far {channel: "${site.far}", place: "${site.office}"}, taps: "${site.taps}", per: session}
    far_noise:
      <<: *close
      noise: &far_noise {recorded_with: *far, snr: "${site.far_snr}"}
    far_conv_noise: {<<: *far_conv, noise: *far_noise}
  systems:
    medium: [medium]  # Baselines.
    far: [far]
    close: [close, medium, far]  # Cross tests.
    medium_noise: [medium]  # Adaptation tests.
    medium_conv: [medium]
    medium_conv_noise: [medium]
    far_noise: [far]
    far_conv: [far]
    far_conv_noise: [far]
