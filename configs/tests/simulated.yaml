# @package _global_
# For a corpus of close speech alone: test in `test_rooms` and `test_noise`.
site:
  close: null
  medium: null
  far: null
  quiet: null
  noisy: null
  noisy_tests: [simulated_far_noisy, close]
  quiet_tests: [simulated_far_quiet, close]
experiment:
  conditions:
    close: &close {channel: "${site.close}"}
    simulated_far_quiet: {<<: *close, rooms: {per: utterance}}
    simulated_far_noisy:
      <<: *close
      rooms: {per: utterance}
      noise: {snr: "${site.far_snr}"}
