# @package _global_
# Test on what the corpus's own microphones recorded.
site:
  noisy_tests: [office_far_noisy, meeting_far_noisy, office_close_noisy]
  quiet_tests: [office_far_quiet, meeting_far_quiet, office_close_quiet]
experiment:
  conditions:
    office_far_noisy:
      channel: ${site.far}
      place: (?=.*(${site.office}))(?=.*(${site.noisy}))
    meeting_far_noisy:
      channel: ${site.far}
      place: (?=.*(${site.meeting}))(?=.*(${site.noisy}))
    office_close_noisy:
      channel: ${site.close}
      place: (?=.*(${site.office}))(?=.*(${site.noisy}))
    office_far_quiet:
      channel: ${site.far}
      place: (?=.*(${site.office}))(?=.*(${site.quiet}))
    meeting_far_quiet:
      channel: ${site.far}
      place: (?=.*(${site.meeting}))(?=.*(${site.quiet}))
    office_close_quiet:
      channel: ${site.close}
      place: (?=.*(${site.office}))(?=.*(${site.quiet}))
