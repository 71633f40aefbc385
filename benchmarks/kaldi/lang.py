"""What Kaldi calls the lang directory, and the decoding graph made from it.

The defaults are those of ``prepare_lang.sh`` without word-position phones, and ``mkgraph.sh``.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.kaldi.programs import Workshop
from lombard.language.grammar import Grammar
from lombard.language.lexicon import Lexicon

SILENCE = 1
SILENCE_PROBABILITY = 0.5
SELF_LOOP_SCALE = 0.1

_ONWARD = (0.75, 0.25)
# Each emitting state's transitions. Silence's three middle states are fully connected.
_SPEECH_STATES = [dict(zip((state, state + 1), _ONWARD, strict=True)) for state in range(3)]
_SILENCE_STATES = [
    dict.fromkeys(range(4), 0.25),
    *[dict.fromkeys(range(1, 5), 0.25)] * 3,
    dict(zip((4, 5), _ONWARD, strict=True)),
]


class Lang:
    """Numbers for the words and phones of a lexicon. Kaldi sees nothing but the numbers."""

    def __init__(self, lexicon: Lexicon, silence: float = SILENCE_PROBABILITY) -> None:
        self._silence = silence
        self.words = {word: number for number, word in enumerate(sorted(lexicon), start=1)}
        used = sorted({phone for word in lexicon.values() for phones in word for phone in phones})
        self.phones = {phone: number for number, phone in enumerate(used, start=SILENCE + 1)}
        self._entries = [
            (number, tuple(self.phones[phone] for phone in phones))
            for word, number in self.words.items()
            for phones in lexicon[word]
        ]

    def write(self, shop: Workshop) -> None:
        """Write what training needs: ``topo``, ``sets``, ``roots`` and ``L.fst``."""
        speech = list(self.phones.values())
        entries = [*_topology(speech, _SPEECH_STATES), *_topology([SILENCE], _SILENCE_STATES)]
        shop.write("topo", ["<Topology>", *entries, "</Topology>"])
        shop.write("sets", [str(phone) for phone in (SILENCE, *speech)])
        shop.write("roots", [f"shared split {phone}" for phone in (SILENCE, *speech)])
        _compile_lexicon(shop, self._entries, self._silence)

    def compile_graph(self, shop: Workshop, grammar: Grammar, tree: str, model: str) -> None:
        """Write ``HCLG.fst``."""
        arcs = [
            f"{source} {destination} {self.words[word]} {self.words[word]} {-score}"
            for source, destination, word, score in sorted(grammar.arcs)
        ]
        shop.write("G.txt", arcs + [f"{state} {-score}" for state, score in grammar.finals])
        shop.run("fstcompile G.txt | fstarcsort --sort_type=ilabel - G.fst")
        self.compose_graph(shop, tree, model)

    def compose_graph(self, shop: Workshop, tree: str, model: str) -> None:
        """Write ``HCLG.fst`` from ``G.fst``, whose back-off arcs read the word after the last."""
        entries, backoff = list(self._disambiguated()), SILENCE + len(self.phones) + 1
        marks = {backoff, *(phones[-1] for _, phones in entries)} - set(self.phones.values())
        shop.write("marks", [str(mark) for mark in sorted(marks)])
        _compile_lexicon(shop, entries, self._silence, [f"1 1 {backoff} {len(self.words) + 1}"])
        shop.run(
            "fsttablecompose L.fst G.fst | fstdeterminizestar --use-log=true | fstminimizeencoded"
            " | fstpushspecial | fstcomposecontext --read-disambig-syms=marks contexts"
            " | fstarcsort --sort_type=ilabel - CLG.fst"
        )
        shop.run(f"make-h-transducer --disambig-syms-out=H.marks contexts {tree} {model} H.fst")
        shop.run(
            "fsttablecompose H.fst CLG.fst | fstdeterminizestar --use-log=true"
            " | fstrmsymbols H.marks | fstrmepslocal | fstminimizeencoded"
            f" | add-self-loops --self-loop-scale={SELF_LOOP_SCALE} --reorder=true {model}"
            " | fstconvert --fst_type=const - HCLG.fst"
        )

    def _disambiguated(self) -> Iterator[tuple[int, tuple[int, ...]]]:
        """End homophones, and pronunciations that start another, with marks that set them apart."""
        starts = Counter(
            phones[:length] for _, phones in self._entries for length in range(1, len(phones) + 1)
        )
        marked: Counter[tuple[int, ...]] = Counter()
        for word, phones in self._entries:
            marked[phones] += 1
            mark = SILENCE + len(self.phones) + 1 + marked[phones]
            yield word, (*phones, mark) if starts[phones] > 1 else phones


def _topology(phones: list[int], states: list[dict[int, float]]) -> Iterator[str]:
    yield f"<TopologyEntry> <ForPhones> {' '.join(map(str, phones))} </ForPhones>"
    for state, transitions in enumerate(states):
        arcs = " ".join(f"<Transition> {to} {chance}" for to, chance in transitions.items())
        yield f"<State> {state} <PdfClass> {state} {arcs} </State>"
    yield f"<State> {len(states)} </State> </TopologyEntry>"


def _compile_lexicon(
    shop: Workshop,
    entries: list[tuple[int, tuple[int, ...]]],
    silence: float,
    loops: Sequence[str] = (),
) -> None:
    """Write ``L.fst``, from phones to words, with optional silence at the start and after each."""
    start, between_words, pause = range(3)
    endings = {
        between_words: -math.log(1 - silence),
        pause: -math.log(silence),
    }
    lines = [f"{start} {state} 0 0 {cost}" for state, cost in endings.items()]
    lines.append(f"{pause} {between_words} {SILENCE} 0")
    newest = pause
    for word, (*leading, last) in entries:
        source, output = between_words, word
        for phone in leading:
            newest += 1
            lines.append(f"{source} {newest} {phone} {output}")
            source, output = newest, 0
        lines += [f"{source} {state} {last} {output} {cost}" for state, cost in endings.items()]
    shop.write("L.txt", [*lines, *loops, str(between_words)])
    shop.run("fstcompile L.txt | fstarcsort --sort_type=olabel - L.fst")
