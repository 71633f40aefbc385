"""Building a large graph in a process of its own.

Composition frees millions of small blocks. In the heap that it leaves, a search is five times
slower.
"""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import kaldifst
from torch import Tensor

from lombard.errors import WorkerError
from lombard.language.ngram import NgramModel
from lombard.models.dictation.fst_arrays import Fst, FstArrays
from lombard.models.dictation.ngram_graph import phone_fst, word_fst
from lombard.models.dictation.state_fst import expand_phones
from lombard.models.gmm.tree import Tree
from lombard.models.vocabulary import Vocabulary

MOST_NGRAMS_IN_PLACE = 20_000


def build_graph(
    model: NgramModel,
    vocabulary: Vocabulary,
    tree: Tree,
    transitions: Tensor,
    insertion_penalty: float,
    pause_chance: float,
) -> Fst:
    parts = (model, vocabulary, tree, transitions, insertion_penalty, pause_chance)
    with tempfile.TemporaryDirectory(prefix="lombard-") as folder:
        path = Path(folder, "graph.fst")
        if len(model.probabilities) <= MOST_NGRAMS_IN_PLACE:
            _write_graph(path, *parts)
        else:
            command = [sys.executable, "-P", "-m", __name__, str(path)]
            run = subprocess.run(command, input=pickle.dumps(parts), stderr=subprocess.PIPE)
            if run.returncode:
                cause = run.stderr.decode(errors="replace").strip()[-300:]
                raise WorkerError(
                    f"The graph could not be built (exit code {run.returncode}; {cause}). A "
                    f"million n-grams take 2.6 GB of memory, and 0.4 GB in {Path(folder).parent}."
                )
        return kaldifst.StdConstFst.read(str(path))


def _write_graph(
    path: Path,
    model: NgramModel,
    vocabulary: Vocabulary,
    tree: Tree,
    transitions: Tensor,
    insertion_penalty: float,
    pause_chance: float,
) -> None:
    fst, windows = phone_fst(
        word_fst(model, vocabulary.words, insertion_penalty), vocabulary, pause_chance
    )
    phones = FstArrays.of(fst, path)
    del fst
    expand_phones(phones, windows, tree, transitions).write(path)


if __name__ == "__main__":
    _write_graph(Path(sys.argv[1]), *pickle.load(sys.stdin.buffer))
