"""What a study's recognisers listen for: its lexicon and grammar, checked against the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

from lombard.corpora.corpus import Utterance
from lombard.corpora.files import absolute
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.language.grammar import Grammar, load_grammar, loop_grammar, word_grammar
from lombard.language.grid import grid_grammar
from lombard.language.lexicon import load_lexicon
from lombard.models.phone_graph import phone_graph
from lombard.models.vocabulary import Vocabulary
from lombard.study.settings import AUTO, Settings

_GRAMMARS = {
    "grid": "any Grid sentence",
    "words": "any one word of the test vocabulary",
    "loop": "any sequence of the corpus's words, all equally likely",
}


@dataclass(frozen=True)
class Task:
    vocabulary: Vocabulary
    grammar: Grammar
    description: str

    @property
    def measure(self) -> str:
        return "keyword accuracy" if self.grammar.keyword_positions else "word accuracy"


def make_task(settings: Settings, used: Sequence[Utterance], tested: Sequence[Utterance]) -> Task:
    """`used` are all the utterances of the study, and `tested` those among them that are tested."""
    if silent := [each.id for each in used if not each.words]:
        raise InputError(f"There are no words in {name_some(silent)}. Transcribe or remove them.")
    grid = grid_grammar()
    # One slip in a transcript must be an error, and not a quiet change of task.
    mostly_grid = 2 * sum(grid.accepts(each.words) for each in tested) > len(tested)
    isolated = 2 * sum(len(each.words) == 1 for each in tested) > len(tested)
    name, source = settings.grammar, settings.lexicon
    if name == AUTO:
        name = "grid" if mostly_grid else "words" if isolated else "loop"
    if source == AUTO:
        source = "grid" if mostly_grid else "english"

    spoken = {word for each in used for word in each.words}
    if name == "grid":
        grammar = grid
    elif name == "words":
        grammar = word_grammar(word for each in tested for word in each.words)
    elif name == "loop":
        grammar = loop_grammar(spoken)
    elif absolute(name).is_file():
        grammar = load_grammar(absolute(name), settings.encoding)
    else:
        raise InputError(
            f"The grammar `{name}` is not a file. Give the path of one, or one of: "
            f"{', '.join(_GRAMMARS)}."
        )
    lexicon = load_lexicon(source, spoken | set(grammar.words), settings.encoding)
    meaning = f"`{name}`" + (f" ({_GRAMMARS[name]})" if name in _GRAMMARS else "")
    refuse(
        f"The grammar {meaning} does not allow what is said in some tests",
        [f"{u.id}: {' '.join(u.words)}" for u in tested if not grammar.accepts(u.words)],
        "Correct these transcripts, or give `grammar=loop` or `grammar=FILE`.",
    )
    vocabulary = Vocabulary.of(lexicon)
    phone_graph(grammar, vocabulary)  # Refuses one that is too large, now and not after training.
    return Task(vocabulary, grammar, f"Lexicon: `{source}`. Grammar: {meaning}.")
