"""One corpus to train on and another to test on, as a single corpus with a split."""

from collections.abc import Iterator
from dataclasses import replace

from lhotse.cut import Cut

from lombard.acoustics.noise import Partition
from lombard.corpora.corpus import Corpus, Style, with_fields


def join_corpora(training: Corpus, tests: Corpus) -> Corpus:
    """Of a corpus that has its own split, only the fitting side is taken.

    Training speech with no `style` counts as plain. If ids clash, those of the tests get a prefix.
    """
    prefix = "test_" * (not training.cuts_by_id.keys().isdisjoint(tests.cuts_by_id))

    def side_of(corpus: Corpus, side: Partition) -> Iterator[Cut]:
        for cut, each in zip(corpus.cuts, corpus.utterances, strict=True):
            if each.split in (None, side):
                unstyled = side is Partition.TRAIN and each.style is None
                own = with_fields(
                    cut, split=side.value, **{"style": Style.plain.value} if unstyled else {}
                )
                yield own if side is Partition.TRAIN else own.with_id(prefix + own.id)

    joined = training.with_cuts(
        [*side_of(training, Partition.TRAIN), *side_of(tests, Partition.TEST)]
    )
    left_out = training.left_out | {prefix + name: why for name, why in tests.left_out.items()}
    return replace(joined, left_out=left_out)
