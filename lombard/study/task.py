"""What a study's recognisers listen for: lexicon and grammars, checked against the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Corpus, Utterance, with_text
from lombard.corpora.problems import refuse
from lombard.errors import InputError, name_some
from lombard.files import absolute
from lombard.language import japanese
from lombard.language.grammar import (
    Grammar,
    command_grammar,
    load_grammar,
    loop_grammar,
    word_grammar,
)
from lombard.language.grid import grid_grammar
from lombard.language.lexicon import load_lexicon
from lombard.language.ngram_files import load_ngrams
from lombard.language.text import split_words
from lombard.models.dictation.beam_search import BeamOptions, Dictation
from lombard.models.graphs.phones import phone_graph
from lombard.models.vocabulary import Vocabulary
from lombard.study.conditions import Selection
from lombard.study.experiment import AUTO, TaskChoice
from lombard.study.keys import key_of
from lombard.study.settings import Settings
from lombard.training.options import ModelKind

ONLY_TASK, NGRAM = "all", "ngram"
_GRAMMARS = {
    "grid": "any Grid sentence",
    "words": "any one word of the test vocabulary",
    "loop": "any sequence of the corpus's words, all equally likely",
    "commands": "any one of the test's sentences",
    NGRAM: "the `language_model`",
}
_MOST_UNITS_IN_A_WORD = 3


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    items: Selection
    grammar: Grammar | Dictation
    description: str
    keywords: bool  # Whether to score only those that the grammar marks, if it marks any.

    def covers(self, utterance: Utterance) -> bool:
        return self.items.admits(utterance)

    def allows(self, utterance: Utterance) -> bool:
        """Whether it could be recognised without an error."""
        if isinstance(self.grammar, Dictation):
            return self.covers(utterance) and set(utterance.words) <= set(self.grammar.words)
        return self.covers(utterance) and self.grammar.accepts(utterance.words)

    @cached_property
    def key(self) -> str:
        own = self.grammar
        return key_of((own.model.digest, own.beam) if isinstance(own, Dictation) else own)

    @property
    def keyword_positions(self) -> tuple[int, ...] | None:
        marked = self.keywords and isinstance(self.grammar, Grammar)
        return self.grammar.keyword_positions if marked else None  # type: ignore[union-attr]

    @property
    def measure(self) -> str:
        return "keyword accuracy" if self.keyword_positions else "word accuracy"


def segment_japanese(settings: Settings, corpus: Corpus) -> Corpus:
    """Split Japanese transcripts into words, but for the tests of a task that takes them whole."""
    if _lexicon_source(settings, corpus, ()) != japanese.JAPANESE:
        return corpus
    split = {each.id: japanese.segment(" ".join(each.words)) for each in corpus.utterances}
    fixed = settings.folds is None
    tested = [u for u in corpus.utterances if not (fixed and u.split is Partition.TRAIN)]
    for choice in _choices(settings, tested).values():
        own = [each for each in tested if Selection(task=choice.items).admits(each)]
        name = choice.grammar
        if name == AUTO and own and settings.language_model is None:
            isolated = median(len(split[each.id]) for each in own) <= _MOST_UNITS_IN_A_WORD
            name = "words" if isolated else name
        if name not in (AUTO, NGRAM, "loop"):
            split |= {each.id: each.words for each in own}
    return corpus.with_cuts(with_text(cut, " ".join(split[cut.id])) for cut in corpus.cuts)


def make_tasks(
    settings: Settings, corpus: Corpus, trained: Sequence[Utterance], tested: Sequence[Utterance]
) -> tuple[Vocabulary, tuple[Task, ...]]:
    """The experiment's tasks that the corpus has speech for; or one, if it labels none."""
    if silent := [each.id for each in dict.fromkeys([*trained, *tested]) if not each.words]:
        raise InputError(f"There are no words in {name_some(silent)}. Transcribe or remove them.")
    choices, source = _choices(settings, tested), _lexicon_source(settings, corpus, tested)
    whole_words = settings.model.kind is ModelKind.whole_word
    units = "Whole words" if whole_words else f"Lexicon: `{Path(source).name}`"
    tasks = []
    for name, choice in choices.items():
        items = Selection(task=choice.items)
        if own := [each for each in tested if items.admits(each)]:
            grammar: Grammar | Dictation
            if choice.grammar == NGRAM or (choice.grammar == AUTO and settings.language_model):
                grammar, meaning = _dictation(settings, corpus, own, source == japanese.JAPANESE)
            else:
                spoken = {word for u in (*trained, *own) if items.admits(u) for word in u.words}
                grammar, meaning = _grammar(choice.grammar, own, spoken, settings.encoding)
            description = f"{units}. Grammar{f' of {name}' * (len(choices) > 1)}: {meaning}."
            tasks.append(Task(name, items, grammar, description, settings.keywords))
    if not tasks:
        raise InputError(
            f"No test utterance has the `task` of any of {', '.join(choices)}, but only "
            f"{name_some(sorted({u.task or '' for u in tested}))}. Set experiment.tasks.NAME.items."
        )
    _require_search_settings_used(settings, tasks)
    words = {word for each in trained for word in each.words}
    words |= {word for task in tasks for word in task.grammar.words}
    vocabulary = _vocabulary(settings, source, words)
    for task in tasks:
        if isinstance(task.grammar, Grammar):
            phone_graph(task.grammar, vocabulary)  # Refuses one that is too large, before training.
    return vocabulary, tuple(tasks)


def _require_search_settings_used(settings: Settings, tasks: Sequence[Task]) -> None:
    beam = BeamOptions(most_active=settings.beam.most_active)  # The demo sets that for any study.
    searched = settings.language_model or settings.beam != beam
    if searched and not any(isinstance(t.grammar, Dictation) for t in tasks):
        raise InputError("`language_model` or `beam` is given, but no task has the grammar ngram.")


def _vocabulary(settings: Settings, source: str, words: set[str]) -> Vocabulary:
    if settings.model.kind is ModelKind.whole_word:
        vocabulary = Vocabulary.of_words(words, settings.model.word_states)
    else:
        vocabulary = Vocabulary.of(load_lexicon(source, words, settings.encoding))
    voices, phones = settings.experiment.voices, {phone.rstrip(":") for phone in vocabulary.phones}
    if voices.conditions and phones.isdisjoint(voices.vowels):
        raise InputError(
            f"The lexicon has none of the vowels {' '.join(voices.vowels)}. Name its own in "
            "`experiment.voices.vowels`, or set experiment.voices.conditions=[]."
        )
    return vocabulary


def _choices(settings: Settings, tested: Sequence[Utterance]) -> dict[str, TaskChoice]:
    choices = settings.experiment.tasks
    if not choices or not any(each.task for each in tested):
        if ngram := [name for name, choice in choices.items() if choice.grammar == NGRAM]:
            raise InputError(
                f"The task {ngram[0]} has a language model, and no test utterance has a `task` to "
                f"say which are its own. Add it, with `{choices[ngram[0]].items}` for those."
            )
        return {ONLY_TASK: TaskChoice(None, settings.grammar)}
    if settings.grammar != AUTO:
        raise InputError(
            f"Each of the tasks {', '.join(choices)} has its own grammar. Set one with "
            f"experiment.tasks.{next(iter(choices))}.grammar={settings.grammar}."
        )
    return choices


def _lexicon_source(settings: Settings, corpus: Corpus, tested: Sequence[Utterance]) -> str:
    if settings.lexicon != AUTO:
        return settings.lexicon
    return usual_lexicon(corpus, tested)


def usual_lexicon(corpus: Corpus, tested: Sequence[Utterance]) -> str:
    return corpus.lexicon or ("grid" if _mostly_grid(tested) else "english")


def _mostly_grid(tested: Sequence[Utterance]) -> bool:
    """One slip in a transcript must be an error, and not a quiet change of task."""
    grid = grid_grammar()
    return 2 * sum(grid.accepts(each.words) for each in tested) > len(tested)


def _dictation(
    settings: Settings, corpus: Corpus, tested: Sequence[Utterance], is_japanese: bool
) -> tuple[Dictation, str]:
    if (name := settings.language_model or corpus.language_model) is None:
        raise InputError(
            "Sentences need a language model. Give `language_model=FILE`: ARPA or text."
        )
    model = load_ngrams(absolute(name), settings.encoding, is_japanese)
    spoken, known = [word for each in tested for word in each.words], set(model.words)
    written = known | set(split_words(" ".join(known)))
    unknown = [word for word in spoken if word not in written]
    if 2 * len(unknown) > len(spoken):
        raise InputError(
            f"The language model lacks most of the words that are tested, such as "
            f"{name_some(dict.fromkeys(unknown))}. Spell and segment both alike."
        )
    meaning = f"`{Path(name).name}`, a {model.order}-gram of {len(known):,} words"
    meaning += f", which lacks {len(unknown) / len(spoken):.1%} of those tested"
    meaning += ". Its search is pruned: check that a larger `beam.width` changes little"
    return Dictation(model, settings.beam), meaning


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
