"""Fetching Lombard Grid from its makers, on request."""

import hashlib
import http.client
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path, PurePosixPath

from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from lombard.corpora.corpus import SYNTHETIC_MARK
from lombard.corpora.lombard_grid import corpus_folder
from lombard.errors import InputError
from lombard.files import visible_files

BASE_URL = "https://zenodo.org/records/3736465/files"
TIMEOUT_SECONDS = 60
CHUNK_BYTES = 1 << 18
MOST_EXPANSION = 100


@dataclass(frozen=True)
class Archive:
    """One published zip file, which fills the folder `part` with `files` files."""

    part: str
    size: int
    md5: str | None
    files: int

    @property
    def name(self) -> str:
        return f"lombardgrid_{self.part}.zip"


SPEECH = (
    Archive("json", 64_938, "070bf2b1570d9381215e7e57d8f58a21", 54),
    # No digest is known for this one: its size and the zip's own checksums stand in.
    Archive("alignment", 2_532_345, None, 5_361),
    Archive("audio", 652_614_041, "fa0cfc739705323b53ba50e148b3a144", 5_390),
)
FRONT_VIDEO = Archive("front", 837_239_327, "63b546f53267ae3f4cffe0c772317ce1", 5_390)
SIDE_VIDEO = Archive("side", 992_617_582, "7fdc4b94f1b04de896e890f4ade355e0", 5_390)


def download_lombard_grid(
    root: Path, archives: Sequence[Archive] = SPEECH, base_url: str = BASE_URL
) -> Path:
    """Fetch and unpack whatever of `archives` is not under `root`, and return the corpus's folder.

    A download that was stopped goes on from where it was. The zip files stay in `downloads/`.
    """
    folder = corpus_folder(root)
    if (folder / SYNTHETIC_MARK).exists() or (folder.parent / SYNTHETIC_MARK).exists():
        raise InputError(f"{folder} holds synthetic speech. Download to another folder.")

    def is_unpacked(archive: Archive) -> bool:
        return sum(1 for _ in visible_files(folder / archive.part)) >= archive.files

    downloads = folder / "downloads"
    try:
        for archive in archives:
            # Asked first without the lock, so that a whole copy may be read-only.
            if is_unpacked(archive):
                continue
            downloads.mkdir(parents=True, exist_ok=True)
            with FileLock(downloads / ".lock"):
                if not is_unpacked(archive):
                    _unpack(_fetch(archive, downloads, base_url), archive.part, folder)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Make room, or choose another folder."
        ) from error
    return folder


def _fetch(archive: Archive, downloads: Path, base_url: str) -> Path:
    whole, partial = downloads / archive.name, downloads / f"{archive.name}.part"
    url = f"{base_url}/{archive.name}"
    if whole.exists():
        if _is_intact(whole, archive):
            return whole
        raise InputError(f"{whole} fails its checksum. Delete it, and download again.")
    partial.touch()
    try:
        if partial.stat().st_size < archive.size:
            _receive(url, partial, archive.size)
    except (OSError, http.client.HTTPException) as error:
        raise InputError(
            f"Cannot download {url}: {error}. Run the command again to go on from where it "
            f"stopped, or put the file at {whole} yourself."
        ) from error
    if not _is_intact(partial, archive):
        partial.unlink()
        raise InputError(
            f"What {url} sent fails its checksum, and was deleted. Run the command again."
        )
    return partial.replace(whole)


def _receive(url: str, partial: Path, size: int) -> None:
    have = partial.stat().st_size
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        # A server may ignore the range and send everything.
        resumed = response.status == HTTPStatus.PARTIAL_CONTENT
        columns = (*Progress.get_default_columns(), DownloadColumn())
        with (
            partial.open("ab" if resumed else "wb") as file,
            Progress(*columns, console=Console(stderr=True)) as progress,
        ):
            task = progress.add_task(partial.stem, total=size)
            while file.tell() <= size and (chunk := response.read(CHUNK_BYTES)):
                file.write(chunk)
                progress.update(task, completed=file.tell())
            if file.tell() < size:
                raise ConnectionError(f"it ended after {file.tell():,} of {size:,} bytes")


def _is_intact(path: Path, archive: Archive) -> bool:
    if path.stat().st_size != archive.size:
        return False
    if archive.md5 is None:
        try:
            with zipfile.ZipFile(path) as zipped:
                return zipped.testzip() is None
        except (zipfile.BadZipFile, zlib.error):
            return False
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
    return digest.hexdigest() == archive.md5


def _unpack(path: Path, part: str, folder: Path) -> None:
    """Take only the files of the folder `part`, by their bare names, so none can land elsewhere."""
    with zipfile.ZipFile(path) as zipped, tempfile.TemporaryDirectory(dir=path.parent) as staging:
        members = {
            stored.name: member
            for member in zipped.infolist()
            if (stored := PurePosixPath(member.filename.replace("\\", "/"))).parent.name == part
            and not (member.is_dir() or stored.name.startswith("."))
        }
        size = sum(member.file_size for member in members.values())
        if not members or size > MOST_EXPANSION * path.stat().st_size:
            raise InputError(f"{path} does not hold the corpus's {part} folder. Delete it.")
        (folder / part).mkdir(exist_ok=True)
        for name, member in members.items():
            # Written aside first: a file in the corpus is whole, whenever this is stopped.
            with zipped.open(member) as source, Path(staging, name).open("wb") as target:
                shutil.copyfileobj(source, target)
            shutil.move(Path(staging, name), folder / part / name)
