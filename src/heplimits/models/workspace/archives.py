"""HEPData's archives of likelihoods, read without unpacking them."""

import posixpath
import re
import tarfile
from collections.abc import Sequence
from typing import IO, Any, cast

from heplimits.errors import InputError, check_choice
from heplimits.models.workspace import sizes
from heplimits.models.workspace.documents import parse, read_bytes, to_record
from heplimits.models.workspace.patchsets import Patchset

_PATCHSET = re.compile(r"[-_.]?patchset", re.IGNORECASE)
_BACKGROUND = re.compile(r"bkg|background", re.IGNORECASE)


def read_archive(stream: IO[bytes], region: str | None, label: str) -> tuple[Any, Patchset]:
    """The JSON document of a region's background, and its patchset, from a tar archive.

    A region is a file with "patchset" in its name. Experiments name their background files in
    many ways, so the right one is found by the patchset's digest.
    """
    try:
        with tarfile.TarFile(fileobj=cast("IO[bytes]", _Capped(stream, label))) as archive:
            files = _json_files(archive, label)
            chosen = _choose_region(files, region, label)
            patchset = to_record(
                _read(archive, chosen, label), Patchset, f"{chosen.name} in {label}"
            )
            for file in _likely_backgrounds(files, chosen):
                if patchset.is_for(document := _read(archive, file, label)):
                    return document, patchset
    except (tarfile.TarError, RecursionError, OverflowError, IndexError) as error:
        raise InputError(f"{label} is a damaged archive: {error}") from error
    raise InputError(f"{label} does not hold the background file that {chosen.name} was made for")


class _Capped:
    """A stream that refuses the huge reads and jumps that an archive's headers can ask for."""

    def __init__(self, stream: IO[bytes], label: str) -> None:
        self._stream = stream
        self._label = label
        self.tell = stream.tell
        self.seekable = stream.seekable

    def read(self, size: int) -> bytes:
        if size < 0:
            raise tarfile.ReadError("a header gives a negative size")
        sizes.check_size(size, sizes.MOST_BYTES, f"bytes in one entry of {self._label}")
        self._check_position(self.tell() + size)
        return self._stream.read(size)

    def seek(self, position: int) -> int:
        self._check_position(position)
        return self._stream.seek(position)

    def _check_position(self, position: int) -> None:
        sizes.check_size(position, sizes.MOST_ARCHIVE_BYTES, f"bytes in {self._label}")


def _json_files(archive: tarfile.TarFile, label: str) -> list[tarfile.TarInfo]:
    files = []
    for count, member in enumerate(archive, start=1):
        sizes.check_size(count, sizes.MOST_ARCHIVE_FILES, f"files in {label}")
        name = posixpath.basename(member.name)
        # macOS packs a hidden "._" companion with each file.
        is_json = name.lower().endswith(".json") and not name.startswith(".")
        if is_json and member.isfile() and not member.issparse():
            files.append(member)
    return files


def _is_patchset(file: tarfile.TarInfo) -> bool:
    return bool(_PATCHSET.search(posixpath.basename(file.name)))


def _choose_region(
    files: Sequence[tarfile.TarInfo], region: str | None, label: str
) -> tarfile.TarInfo:
    regions = _regions([file for file in files if _is_patchset(file)])
    if not regions:
        raise InputError(f"{label} holds no JSON file with 'patchset' in its name")
    if region is None and len(regions) > 1:
        names = ", ".join(map(repr, regions))
        raise InputError(f"{label} holds several regions; choose a region from {names}")
    if region is None:
        return next(iter(regions.values()))
    check_choice("region", region, regions)
    return regions[region]


def _regions(patchsets: Sequence[tarfile.TarInfo]) -> dict[str, tarfile.TarInfo]:
    """Both ``top/RegionA/patchset.json`` and ``top/RegionA_patchset.json`` give "RegionA"."""
    paths = [posixpath.normpath(file.name).lstrip("/") for file in patchsets]
    stems = [_PATCHSET.sub("", path[: -len(".json")]).strip("/") for path in paths]
    short = [posixpath.basename(stem).strip("-_.") for stem in stems]
    names = next((n for n in (short, stems) if all(n) and len(set(n)) == len(n)), paths)
    return dict(zip(names, patchsets, strict=True))


def _likely_backgrounds(
    files: Sequence[tarfile.TarInfo], patchset: tarfile.TarInfo
) -> list[tarfile.TarInfo]:
    """Best guesses first. The sort is stable, so the stream is rewound only a few times."""

    def rank(file: tarfile.TarInfo) -> tuple[bool, bool]:
        folder, name = posixpath.split(file.name)
        return not _BACKGROUND.search(name), folder != posixpath.dirname(patchset.name)

    return sorted((file for file in files if not _is_patchset(file)), key=rank)


def _read(archive: tarfile.TarFile, file: tarfile.TarInfo, label: str) -> Any:
    where = f"{file.name} in {label}"
    sizes.check_size(file.size, sizes.MOST_BYTES, f"bytes in {where}")
    return parse(read_bytes(cast("IO[bytes]", archive.extractfile(file)), where), where)
