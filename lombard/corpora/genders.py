"""Speakers' genders, which come from the user and are never guessed."""

from collections.abc import Collection
from pathlib import Path

from lombard.corpora.problems import refuse
from lombard.corpora.spreadsheet import read_sheet
from lombard.errors import name_some

SHORT_FORMS = {"female": "f", "male": "m"}


def parse_gender(text: str) -> str:
    """`f` or `m` as in Kaldi; any other label is kept, in lower case."""
    return SHORT_FORMS.get(text.casefold(), text.casefold())


def read_genders(path: Path, speakers: Collection[str], encoding: str) -> dict[str, str]:
    """Read a table of `speaker` and `gender` that has a row for each of `speakers`."""
    sheet = read_sheet(Path(path), ("speaker", "gender"), (), encoding)
    problems = list(sheet.problems)
    labels: dict[str, str] = {}
    for number, row in sheet.rows.items():
        speaker, label = row.get("speaker", "").casefold(), parse_gender(row.get("gender", ""))
        if not speaker:
            problems.append(f"row {number}: there is no speaker")
        elif labels.setdefault(speaker, label) != label:
            problems.append(f"row {number}: {speaker} has another gender in an earlier row")
    if absent := [speaker for speaker in speakers if speaker.casefold() not in labels]:
        problems.append(f"there is no row for {name_some(absent)}")
    refuse(
        f"The gender table {path} cannot be used",
        problems,
        "Give each speaker one row, with the gender left empty if it is not known.",
    )
    return {speaker: label for speaker in speakers if (label := labels[speaker.casefold()])}
