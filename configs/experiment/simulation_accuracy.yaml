# @package _global_
# Ogawa and Kobayashi (2009). The tests are their Table 2, with x = 60 and 70.
defaults:
  - override /front_end: mfcc_25
noise: corpus
rooms: corpus
model: {transforms: false, leaves: 2000, gaussians: 32000, gaussians_per_state: 16, mono_deltas: 1}
site:
  # As the test corpus labels its microphones, and the room with and without the noise played in it.
  close: close
  distant: distant
  quiet: quiet
  noisy: noise
  training_channel: close|headset|
  training_speakers: null  # The paper's are men: M.* in JNAS.
  quiet_noise: corpus  # What the distant microphone hears in the quiet room.
  device: corpus  # The response from the loudspeaker to the close microphone; null for none.
experiment:
  name: simulation_accuracy
  title: "Does a simulated test predict the real one?"
  demo: distant
  tasks:
    CSR: {items: sentence, grammar: ngram, other_weights: [6, 9, 16]}
    SWR: {items: word, grammar: words}
  conditions:
    neutral: &neutral
      style: plain
      channel: ${site.training_channel}
      speaker: ${site.training_speakers}
    noise_5dB:
      <<: *neutral
      noise: &adaptation
        recorded_with: &noisy {channel: "${site.distant}", place: "^(${site.noisy})$"}
        of_tests: true
        snr: 5
    noise_10dB: {<<: *neutral, noise: {<<: *adaptation, snr: 10}}
    noise_15dB: {<<: *neutral, noise: {<<: *adaptation, snr: 15}}
    noise_20dB: {<<: *neutral, noise: {<<: *adaptation, snr: 20}}

    NC: &NC {style: plain, channel: "${site.close}", place: "^(${site.quiet})$"}
    LC60: &LC60 {<<: *NC, style: lombard, noise_level: 60}
    LC70: &LC70 {<<: *NC, style: lombard, noise_level: 70}

    NC-D: &NC-D {<<: *NC, channel: "${site.distant}"}
    NC-DS: &NC-DS
      <<: *NC
      power_of: *NC-D
      rooms:
        recorded_with: &quiet {channel: "${site.distant}", place: "^(${site.quiet})$"}
        device: ${site.device}
        device_recorded_with: {channel: "${site.close}", place: "^(${site.quiet})$"}
      noise: {source: "${site.quiet_noise}", recorded_with: *quiet, level: 30}
    LC60-D: &LC60-D {<<: *LC60, channel: "${site.distant}"}
    LC60-DS: &LC60-DS {<<: [*LC60, *NC-DS], power_of: *LC60-D}
    LC70-D: &LC70-D {<<: *LC70, channel: "${site.distant}"}
    LC70-DS: &LC70-DS {<<: [*LC70, *NC-DS], power_of: *LC70-D}

    LN60-D: {<<: *LC60-D, place: "^(${site.noisy})$"}
    NC60-DSN: &NC60-DSN {<<: *NC-DS, noise: &noise60 {recorded_with: *noisy, level: 60}}
    LC60-DSN: {<<: *LC60-DS, noise: *noise60}
    # The power of the Lombard twin under the same noise is its SNR.
    NC60-DSN-C: {<<: *NC60-DSN, power_of: *LC60-D}

    LN70-D: {<<: *LC70-D, place: "^(${site.noisy})$"}
    NC70-DSN: &NC70-DSN {<<: *NC-DS, noise: &noise70 {recorded_with: *noisy, level: 70}}
    LC70-DSN: {<<: *LC70-DS, noise: *noise70}
    NC70-DSN-C: {<<: *NC70-DSN, power_of: *LC70-D}
  systems:
    neutral:
      [NC, LC60, LC70, NC-D, NC-DS, LC60-D, LC60-DS, LC70-D, LC70-DS,
       LN60-D, NC60-DSN, LC60-DSN, NC60-DSN-C, LN70-D, NC70-DSN, LC70-DSN, NC70-DSN-C]
  mllr:
    conditions: [noise_5dB, noise_10dB, noise_15dB, noise_20dB]
    tests: &in_noise [LN60-D, NC60-DSN, LC60-DSN, NC60-DSN-C, LN70-D, NC70-DSN, LC70-DSN, NC70-DSN-C]
  swept: *in_noise
  simulations:
    NC-D: [NC-DS]
    LC60-D: [LC60-DS]
    LC70-D: [LC70-DS]
    LN60-D: [NC60-DSN, LC60-DSN, NC60-DSN-C]
    LN70-D: [NC70-DSN, LC70-DSN, NC70-DSN-C]
  voices:
    conditions: [NC, LC60, LC70]
