"""Images and sound that a pool's cells name: uploaded files, or addresses on hosts that the operator allows."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO
from urllib.parse import urlsplit

import polars as pl
from sqlalchemy import Connection, delete, func, insert, select

from app.errors import Invalid, NotFound, TooLarge
from app.services.access import Actor
from app.services.backend import Backend
from app.services.changes import note_change
from app.services.fields import Name, View, parse
from app.services.pools import get_pool, require_ready
from app.store.schema import media
from app.tables.files import open_archive
from app.tables.packed import Archive
from app.tables.sheet import Cell
from app.wording import counted, listed, quoted

MOST_FILE_BYTES, MOST_FOLDERS = 32 * 2**20, 10
# None of these can hold a script, as SVG could.
TYPES = {
    **{kind: f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif")},
    **{kind: f"audio/{kind}" for kind in ("wav", "ogg", "flac")},
    **{"jpg": "image/jpeg", "mp3": "audio/mpeg", "m4a": "audio/mp4", "opus": "audio/ogg"},
}


class Uploads(View):
    files: int


@dataclass(frozen=True)
class Medium:
    kind: str  # image or audio
    url: str | None  # None for an uploaded file


@dataclass(frozen=True)
class Packed:
    archive: Archive
    paths: dict[str, str]  # by the name that each is stored under
    notes: tuple[str, ...]


def find_packed(content: bytes) -> Packed | None:
    """The media in a zip. Each is known by the shortest end of its path that no other has."""
    if (archive := open_archive(content)) is None:
        return None
    endings = {path: _list_endings(path) for path in archive.sizes if _find_type(path.lower())}
    copies, paths = Counter(chain.from_iterable(endings.values())), dict[str, str]()
    for path, own in endings.items():
        _check_size(path, archive.sizes[path])
        if paths.setdefault(next((one for one in own if copies[one] == 1), own[-1]), path) != path:
            raise Invalid(f"Two of the files are named {quoted(path)}, but for letter case.")
    others = [quoted(path) for path in archive.sizes if path not in endings and path not in archive.tables]
    notes = [f"The zip has {counted(len(paths), 'file')} of images or sound."] * bool(paths)
    notes += [f"These are neither the table nor media, and were left out: {listed(others)}."] * bool(others)
    return Packed(archive, paths, tuple(notes))


def store_packed(connection: Connection, pool_id: int, packed: Packed) -> None:
    for name, path in packed.paths.items():
        connection.execute(insert(media), {"pool_id": pool_id, "name": name, "content": packed.archive.read(path)})


def add_files(backend: Backend, actor: Actor, pool_id: int, files: Iterable[tuple[str, BinaryIO]]) -> Uploads:
    """All or none. A file takes the place of an earlier one of its name."""
    get_pool(backend, actor, pool_id)
    require_ready(backend, pool_id)
    named: dict[str, BinaryIO] = {}
    for path, file in files:
        if not _find_type(name := parse(Name, _list_endings(path)[0])):
            raise Invalid(f"{quoted(path)} is not an image or a sound. Use {listed(list(TYPES), 20, 'or')}.")
        _check_size(path, file.seek(0, 2))
        if named.setdefault(name, file) is not file:
            raise Invalid(f"Two of the files are named {quoted(name)}.")
    if not named:
        raise Invalid("Choose at least one file.")
    with backend.database.write() as connection:
        connection.execute(delete(media).where(media.c.pool_id == pool_id, media.c.name.in_(named)))
        note_change(connection, actor, backend.now(), "pool", pool_id, f"added {counted(len(named), 'file')} of media")
        for name, file in named.items():
            file.seek(0)
            connection.execute(insert(media), {"pool_id": pool_id, "name": name, "content": file.read()})
    return count_files(backend, actor, pool_id)


def count_files(backend: Backend, actor: Actor, pool_id: int) -> Uploads:
    actor.require_submitter()
    with backend.database.read() as connection:
        return Uploads(files=connection.scalar(select(func.count()).where(media.c.pool_id == pool_id)))


def find_media(backend: Backend, pool_id: int, case: Mapping[str, Cell]) -> dict[str, Medium]:
    """By column. A cell that names neither an upload nor an allowed address stays text."""
    found, names = {}, {}
    for column, cell in case.items():
        if isinstance(cell, str) and "." in cell:
            if (path := _allowed_path(backend, cell)) and (type_ := _find_type(path.lower())):
                found[column] = Medium(type_.partition("/")[0], cell)
            elif type_ := _find_type(cell.lower()):
                names[column] = _list_endings(cell), type_
    if not names:
        return found
    wanted = media.c.name.in_(name for endings, _ in names.values() for name in endings)
    with backend.database.read() as connection:
        stored = set(connection.scalars(select(media.c.name).where(media.c.pool_id == pool_id, wanted)))
    return found | {c: Medium(type_.partition("/")[0], None) for c, (own, type_) in names.items() if stored & {*own}}


def has_media_names(cells: pl.Series) -> bool:
    """Return whether the first filled cells of a column name images or sound files."""
    return cells.dtype == pl.String and any(_find_type(cell.lower()) for cell in cells.drop_nulls().head(20))


def read_file(backend: Backend, pool_id: int, cell: Cell) -> tuple[bytes, str]:
    """With its media type. The caller has checked who may see the cell."""
    named = select(media).where(media.c.pool_id == pool_id, media.c.name.in_(_list_endings(str(cell))))
    with backend.database.read() as connection:
        found = connection.execute(named.order_by(func.length(media.c.name).desc()).limit(1)).first()
    if found is None:
        raise NotFound("That cell names no uploaded file.")
    return found.content, _find_type(found.name)


def _list_endings(path: str) -> list[str]:
    """The file's name, then that with each further folder. Browsers send no folder, and disks differ on letter case."""
    plain = unicodedata.normalize("NFC", path.replace("\\", "/").lower().replace("\0", ""))
    parts = [part.strip() for part in plain.split("/")[-1 - MOST_FOLDERS :]]
    return ["/".join(parts[first:]) for first in reversed(range(len(parts)))]


def _check_size(path: str, size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise TooLarge(f"{quoted(path)} is larger than {MOST_FILE_BYTES // 2**20} MB, which is the limit.")


def _find_type(name: str) -> str:
    return TYPES.get(name.rpartition(".")[2], "") if "." in name else ""


def _allowed_path(backend: Backend, cell: str) -> str | None:
    with suppress(ValueError):
        address = urlsplit(cell)
        if f"{address.scheme}://{address.netloc}".lower() in backend.media_origins:
            return address.path
    return None
