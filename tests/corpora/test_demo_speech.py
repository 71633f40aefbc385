"""The demo voices, measured from their audio as one would measure real speakers."""

from collections import Counter
from dataclasses import replace

import numpy as np
import parselmouth
import pytest
import soundfile
from scipy.signal import spectrogram, welch

from lombard.corpora.demo.sentences import draw_codes
from lombard.corpora.demo.synthesis import synthesise
from lombard.corpora.demo.voice import make_voice
from lombard.corpora.grid import read_grid_alignment
from lombard.errors import InputError
from lombard.language.grid import GRID_LEXICON, GRID_SLOTS, grid_words

RATE = 16000
SPEAKERS = range(1, 13)
VOWELS = {"iy", "ih", "eh", "ae", "aa", "ao", "uw", "ah", "ax", "ey", "ay", "aw", "ow", "ia"}
SENTENCE = grid_words("sbar2n")


def read_aloud(voice, sentences, lombard=False, seed=0):
    rng = np.random.default_rng([seed, lombard])
    return [synthesise(words, voice, lombard, rng) for words in sentences]


@pytest.fixture(scope="module")
def readings():
    return {
        (speaker, lombard): read_aloud(
            make_voice(0, speaker), map(grid_words, draw_codes(0, speaker, 10)), lombard, speaker
        )
        for speaker in SPEAKERS
        for lombard in (False, True)
    }


@pytest.fixture(scope="module")
def plain(readings):
    return [speech for speaker in SPEAKERS for speech in readings[speaker, False]]


def lombard_change(readings, measure):
    return np.array([measure(readings[s, True]) - measure(readings[s, False]) for s in SPEAKERS])


def sound(speech):
    return parselmouth.Sound(speech.waveform.astype(float), RATE)


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def samples_of(speeches, names, part=(0.0, 1.0)):
    return np.concatenate(
        [
            speech.waveform[slice(*(round((s.start + p * s.duration) * RATE) for p in part))]
            for speech in speeches
            for s in speech.segments
            if s.name in names
        ]
    )


def pitch_in_semitones(speeches):
    tracks = [sound(s).to_pitch(pitch_floor=60).selected_array["frequency"] for s in speeches]
    pitches = np.concatenate(tracks)
    return 12 * np.log2(np.median(pitches[pitches > 0]))


def formant(speeches, number, names, ceiling):
    values = []
    for speech in speeches:
        for segment in speech.segments:
            if segment.name in names:
                middle = segment.start + segment.duration / 2
                part = sound(speech).extract_part(middle - 0.04, middle + 0.04)
                track = part.to_formant_burg(maximum_formant=ceiling)
                values.append(track.get_value_at_time(number, 0.04))
    return np.nanmedian(values)


def ceiling_for(voice):
    return 5500 if voice.female else 5000


def band_levels(samples, edges):
    frequencies, power = welch(samples, RATE, nperseg=512)
    return 10 * np.log10(np.histogram(frequencies, edges, weights=power)[0] / power.sum())


def test_lombard_speech_is_louder_by_the_gain_of_the_speaker(readings):
    gains = lombard_change(readings, lambda said: np.mean([decibels(s.waveform) for s in said]))
    assert gains == pytest.approx([make_voice(0, s).lombard_gain for s in SPEAKERS], abs=1.0)


def test_gains_span_3_to_13_db_around_6_5():
    gains = np.array([make_voice(0, number).lombard_gain for number in range(1, 501)])
    assert 3 <= gains.min() < 3.5
    assert 11.5 < gains.max() <= 13
    assert gains.mean() == pytest.approx(6.5, abs=0.3)


def test_lombard_speech_has_higher_pitch(readings):
    rises = lombard_change(readings, pitch_in_semitones)
    assert rises.min() > 0.5
    assert 1.5 < rises.mean() < 3.5


def test_lombard_vowels_have_flatter_spectra(readings):
    def tilt(speeches):
        low, high = band_levels(samples_of(speeches, VOWELS), [50, 1000, 5000])
        return high - low

    changes = lombard_change(readings, tilt)
    assert changes.min() > 0
    assert 2 < changes.mean() < 6


def test_lombard_vowels_have_higher_first_formants():
    ratios = []
    for voice in (make_voice(0, speaker) for speaker in SPEAKERS):
        plain, lombard = (
            formant(read_aloud(voice, [SENTENCE] * 8, style), 1, {"eh"}, ceiling_for(voice))
            for style in (False, True)
        )
        ratios.append(lombard / plain)
    assert 1.05 < np.mean(ratios) < 1.15
    assert np.mean(np.array(ratios) > 1) > 0.8


@pytest.mark.parametrize(
    ("lombard", "vowel", "consonant"), [(False, 0.1195, 0.1075), (True, 0.1394, 0.1156)]
)
def test_phones_last_as_long_as_in_lombard_grid(readings, lombard, vowel, consonant):
    phones = [
        segment
        for speaker in SPEAKERS
        for speech in readings[speaker, lombard]
        for segment in speech.segments
        if segment.name != "SIL"
    ]
    means = [np.mean([p.duration for p in phones if (p.name in VOWELS) == v]) for v in (1, 0)]
    assert means == pytest.approx([vowel, consonant], rel=0.05)


def test_voices_differ_in_pitch_and_tract_length():
    voices = [make_voice(0, speaker) for speaker in SPEAKERS]
    said = [read_aloud(voice, [SENTENCE] * 4) for voice in voices]
    pitches = np.array([pitch_in_semitones(speeches) for speeches in said])
    seconds = np.array(
        [formant(s, 2, {"eh"}, ceiling_for(v)) for s, v in zip(said, voices, strict=True)]
    )
    female = np.array([voice.female for voice in voices])
    assert pitches[female].mean() - pitches[~female].mean() > 6
    assert seconds[female].mean() / seconds[~female].mean() > 1.08
    for group in (female, ~female):
        assert pitches[group].std() > 0.7
        assert seconds[group].std() > 30


def test_vowels_lie_where_they_do_in_english():
    voice = make_voice(0, 2)
    said = read_aloud(voice, [grid_words("pgar4s"), grid_words("pgae4s")] * 4)
    first, second = (
        {name: formant(said, number, {name}, ceiling_for(voice)) for name in ("iy", "aa", "ao")}
        for number in (1, 2)
    )
    assert first["iy"] < first["ao"] < first["aa"]
    assert second["ao"] < second["aa"] < 1400 < 1900 < second["iy"]


def test_consonants_have_their_levels_and_spectra(plain):
    def level(names, part=(0.3, 0.7)):
        return decibels(samples_of(plain, names, part)) - decibels(samples_of(plain, VOWELS))

    def strongest_band(names):
        edges = [0, 600, 2000, 4000, 8000]
        return edges[np.argmax(band_levels(samples_of(plain, names, (0.5, 0.9)), edges))]

    assert -4 > level({"m", "n"}) > level({"s"}) > level({"f", "th"}) > -35
    closure, release = level({"t", "k"}, (0.2, 0.4)), level({"t", "k"}, (0.45, 0.8))
    assert closure < release - 10
    assert [strongest_band({name}) for name in ("n", "ch", "s")] == [0, 2000, 4000]


def test_every_word_is_spoken_with_its_phones_between_quiet_margins():
    for index in range(25):
        words = [slot[index % len(slot)] for slot in GRID_SLOTS]
        (speech,) = read_aloud(make_voice(1, index + 1), [words], index % 3 == 0, index)
        names = [segment.name for segment in speech.segments if segment.name != "SIL"]
        assert names == [phone for word in words for phone in GRID_LEXICON[word][0]]
        assert len(speech.waveform) == round(speech.segments[-1].end * RATE)
        for margin in (speech.waveform[:2000], speech.waveform[-2000:]):
            assert -70 < decibels(margin) - decibels(speech.waveform) < -35


@pytest.mark.parametrize("length", [0.2, 5.0])
def test_extreme_voices_stay_within_the_duration_and_range_of_the_corpus(length):
    voice = replace(make_voice(0, 2), vowel_length=length, consonant_length=length, level=40)
    for speech in read_aloud(voice, [SENTENCE] * 5, lombard=True):
        assert 1.4 <= len(speech.waveform) / RATE <= 4.0
        assert np.abs(speech.waveform).max() < 1


def test_a_reading_depends_on_the_generator_alone():
    first, again, other = (read_aloud(make_voice(3, 7), [SENTENCE], seed=s)[0] for s in (0, 0, 1))
    assert np.array_equal(first.waveform, again.waveform)
    assert first.segments != other.segments


def test_other_words_are_refused():
    words = (*SENTENCE[:5], "tomorrow")
    with pytest.raises(InputError, match="tomorrow"):
        read_aloud(make_voice(0, 1), [words])


@pytest.mark.parametrize(("speakers", "sentences"), [(1, 25), (3, 15), (12, 7), (12, 20), (54, 50)])
def test_keywords_are_evenly_covered(speakers, sentences):
    codes = [code for s in range(1, speakers + 1) for code in draw_codes(0, s, sentences)]
    for position in (3, 4):
        counts = Counter(grid_words(code)[position] for code in codes)
        assert set(counts) == set(GRID_SLOTS[position])
        assert max(counts.values()) - min(counts.values()) <= 3


def test_a_letter_does_not_give_away_its_digit():
    pairs = {code[3:5] for speaker in SPEAKERS for code in draw_codes(0, speaker, 20)}
    assert len(pairs) > 130  # 240 independent draws from the 250 pairs give about 154.


def test_a_speaker_never_repeats_a_sentence():
    codes = draw_codes(0, 1, 1000)
    assert len(set(codes)) == 1000
    assert codes[:20] == draw_codes(0, 1, 20) != draw_codes(1, 1, 20)


def test_spectrum_and_modulation_resemble_a_real_speaker(real_data, readings):
    def describe(waveforms):
        samples = np.concatenate([waveform / waveform.std() for waveform in waveforms])
        frames = 10 * np.log10(spectrogram(samples, RATE, "hann", 400, 240)[2].sum(axis=0))
        octaves = band_levels(samples, [125, 250, 500, 1000, 2000, 4000, 8000])
        return octaves, np.percentile(frames, [95, 75]) - np.median(frames)

    held_out = (real_data / "grid" / "test.txt").read_text()
    real = []
    for path in sorted((real_data / "grid" / "audio" / "s1").iterdir())[::10]:
        if path.stem not in held_out:
            alignment = real_data / "grid" / "alignments" / "s1" / f"{path.stem}.align"
            words = [word for word in read_grid_alignment(alignment) if word[0] in GRID_LEXICON]
            start, end = max(words[0][1] - 0.2, 0), words[-1][2] + 0.2
            real.append(soundfile.read(path)[0][round(start * RATE) : round(end * RATE)])
    men = [speech.waveform for speaker in SPEAKERS[1::2] for speech in readings[speaker, False]]
    (octaves, depth), (real_octaves, real_depth) = describe(men), describe(real)
    assert octaves == pytest.approx(real_octaves, abs=6)
    assert depth == pytest.approx(real_depth, abs=4)
