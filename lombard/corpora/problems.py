"""Gather everything that is wrong with a corpus, so that one round of fixes is enough."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from lombard.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_LISTED = 100
MOST_THREADS = 8


def refuse(heading: str, problems: Sequence[str], remedy: str) -> None:
    """Raise one `InputError` that lists `problems`, if there are any."""
    if not problems:
        return
    lines = [f"  {problem}" for problem in problems[:MOST_LISTED]]
    if len(problems) > MOST_LISTED:
        lines.append(f"  and {len(problems) - MOST_LISTED} more")
    count = f"{len(problems)} problem{'s' if len(problems) > 1 else ''}"
    raise InputError("\n".join([f"{heading} ({count}):", *lines, remedy]))


def try_each(read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result | InputError]:
    """Call `read` on each item in threads; an item that fails gives its error, in its place."""

    def attempt(item: Item) -> Result | InputError:
        try:
            return read(item)
        except InputError as error:
            return error

    with ThreadPoolExecutor(min(torch.get_num_threads(), MOST_THREADS)) as pool:
        return list(pool.map(attempt, items))
