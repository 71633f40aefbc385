"""What a study's recognisers listen for: lexicon and grammars, checked against the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lombard.corpora.corpus import Corpus, Utterance
from lombard.corpora.files import absolute
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.language.grammar import (
    Grammar,
    command_grammar,
    load_grammar,
    loop_grammar,
    word_grammar,
)
from lombard.language.grid import grid_grammar
from lombard.language.lexicon import load_lexicon
from lombard.models.phone_graph import phone_graph
from lombard.models.vocabulary import Vocabulary
from lombard.study.conditions import Selection
from lombard.study.keys import key_of
from lombard.study.settings import AUTO, Settings, TaskChoice
from lombard.training.options import ModelKind

ONLY_TASK = "all"
_GRAMMARS = {
    "grid": "any Grid sentence",
    "words": "any one word of the test vocabulary",
    "loop": "any sequence of the corpus's words, all equally likely",
    "commands": "any one of the test's sentences",
}


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    items: Selection
    grammar: Grammar
    grammar_weight: float
    description: str

    def covers(self, utterance: Utterance) -> bool:
        return self.items.admits(utterance)

    @cached_property
    def key(self) -> str:
        return key_of(self.grammar, self.grammar_weight)

    @property
    def measure(self) -> str:
        return "keyword accuracy" if self.grammar.keyword_positions else "word accuracy"


def make_tasks(
    settings: Settings, corpus: Corpus, trained: Sequence[Utterance], tested: Sequence[Utterance]
) -> tuple[Vocabulary, tuple[Task, ...]]:
    """The experiment's tasks that the corpus has speech for; or one, if it labels none."""
    if silent := [each.id for each in dict.fromkeys([*trained, *tested]) if not each.words]:
        raise InputError(f"There are no words in {name_some(silent)}. Transcribe or remove them.")
    choices = settings.experiment.tasks
    if not choices or not any(each.task for each in tested):
        choices = {ONLY_TASK: TaskChoice(None, settings.grammar)}
    elif settings.grammar != AUTO:
        raise InputError(
            f"Each of the tasks {', '.join(choices)} has its own grammar. Set one with "
            f"experiment.tasks.{next(iter(choices))}.grammar={settings.grammar}."
        )
    source = settings.lexicon
    if source == AUTO:
        source = str(corpus.lexicon_file or ("grid" if _mostly_grid(tested) else "english"))
    whole_words = settings.model.kind is ModelKind.whole_word
    units = "Whole words" if whole_words else f"Lexicon: `{Path(source).name}`"
    tasks = []
    for name, choice in choices.items():
        items = Selection(task=choice.items)
        if own := [each for each in tested if items.admits(each)]:
            spoken = {word for u in (*trained, *own) if items.admits(u) for word in u.words}
            grammar, meaning = _grammar(choice.grammar, own, spoken, settings.encoding)
            description = f"{units}. Grammar{f' of {name}' * (len(choices) > 1)}: {meaning}."
            tasks.append(Task(name, items, grammar, settings.grammar_weight, description))
    if not tasks:
        raise InputError(
            f"No test utterance has the `task` of any of {', '.join(choices)}, but only "
            f"{name_some(sorted({u.task or '' for u in tested}))}. Set experiment.tasks.NAME.items."
        )
    words = {word for each in trained for word in each.words}
    words |= {word for task in tasks for word in task.grammar.words}
    vocabulary = _vocabulary(settings, source, words)
    for task in tasks:
        phone_graph(task.grammar, vocabulary)  # Refuses one that is too large, before training.
    return vocabulary, tuple(tasks)


def _mostly_grid(tested: Sequence[Utterance]) -> bool:
    """One slip in a transcript must be an error, and not a quiet change of task."""
    grid = grid_grammar()
    return 2 * sum(grid.accepts(each.words) for each in tested) > len(tested)


def _vocabulary(settings: Settings, source: str, words: set[str]) -> Vocabulary:
    if settings.model.kind is ModelKind.whole_word:
        return Vocabulary.of_words(words, settings.model.word_states)
    return Vocabulary.of(load_lexicon(source, words, settings.encoding))


def _grammar(
    name: str, tested: Sequence[Utterance], spoken: set[str], encoding: str
) -> tuple[Grammar, str]:
    if name == AUTO:
        isolated = 2 * sum(len(each.words) == 1 for each in tested) > len(tested)
        name = "grid" if _mostly_grid(tested) else "words" if isolated else "loop"
    if name == "grid":
        grammar = grid_grammar()
    elif name == "words":
        grammar = word_grammar(word for each in tested for word in each.words)
    elif name == "loop":
        grammar = loop_grammar(spoken)
    elif name == "commands":
        grammar = command_grammar(each.words for each in tested)
    elif absolute(name).is_file():
        grammar = load_grammar(absolute(name), encoding)
    else:
        raise InputError(
            f"The grammar `{name}` is not a file. Give the path of one, or one of: "
            f"{', '.join(_GRAMMARS)}."
        )
    meaning = f"`{name}`" + (f" ({_GRAMMARS[name]})" if name in _GRAMMARS else "")
    refuse(
        f"The grammar {meaning} does not allow what is said in some tests",
        [f"{u.id}: {' '.join(u.words)}" for u in tested if not grammar.accepts(u.words)],
        "Correct these transcripts, or give `grammar=loop` or `grammar=FILE`.",
    )
    return grammar, meaning
