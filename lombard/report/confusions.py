"""The commonest confusions of each system, and the matrix of a small vocabulary."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from lombard.analysis.confusions import NOTHING, count_confusions
from lombard.report.figures import house_style, one_panel
from lombard.report.run import RunInfo
from lombard.report.sections import Drawing, Section, Table
from lombard.report.tables import ROW
from lombard.report.wording import printable, row_label

_LISTED, _MOST_DRAWN = 6, 45


def confusion_section(info: RunInfo, results: pd.DataFrame) -> Iterator[Section]:
    """From arranged rows of results."""
    pooled: Counter[tuple[str, str]] = Counter()
    rows, data = [], []
    for key, own in results.groupby(ROW, sort=False):
        counts: Counter[tuple[str, str]] = Counter()
        for task, tested in own.groupby("task"):
            counts += count_confusions(tested, info.keywords.get(task, ()))
        pooled += counts
        wrong = sorted((-n, *pair) for pair, n in counts.items() if pair[0] != pair[1])
        data += [(row_label(*key), said, heard, -n) for n, said, heard in wrong]
        listed = [f"{said} → {heard} ({-n})" for n, said, heard in wrong[:_LISTED]]
        rows.append([row_label(*key), ", ".join(listed)])
    if not data:
        return
    table = pd.DataFrame(data, columns=["system", "said", "heard", "count"])
    caption = f"The commonest errors, as said → heard, over all tests; {NOTHING} is no word"
    blocks: list[Table | Drawing] = [
        Table("confusions", caption, ["System", "Errors"], rows, table, 2)
    ]
    if len({word for pair in pooled for word in pair}) <= _MOST_DRAWN:
        blocks.append(Drawing("confusions", _matrix_figure(info, pooled)))
    yield Section("confusions", "Confusions", blocks)


@house_style()
def _matrix_figure(info: RunInfo, counts: Counter[tuple[str, str]]) -> Figure:
    # Letters then come before digits.
    words = sorted({word for pair in counts for word in pair}, key=lambda w: (len(w) > 1, w))
    matrix = np.array([[counts[said, heard] for heard in words] for said in words])
    figure, axes = one_panel(info, "Confusions of all the systems together", "said", 7.0)
    shares = 100 * matrix / matrix.sum(1, keepdims=True).clip(1)
    image = axes.imshow(shares, "Blues", PowerNorm(0.5, 0, 100), interpolation="none")
    names = [printable(word) for word in words]
    axes.set_xticks(range(len(words)), names, fontsize=8, rotation=90)
    axes.set_yticks(range(len(words)), names, fontsize=8)
    axes.set_xlabel("heard")
    axes.grid(visible=False)
    figure.colorbar(image, label="percent of what was said", shrink=0.6)
    return figure
