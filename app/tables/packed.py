"""Unpacking gzip, and a zip that holds a table and its media."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from app.errors import Invalid, TooLarge
from app.tables.sheet import check_unpacked
from app.wording import listed, quoted

MOST_MEMBERS = 100_000
TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet")


def gunzip(content: bytes) -> bytes:
    with _unpacking():
        # A first pass that keeps nothing, so that a file past the limit takes no memory.
        with gzip.open(io.BytesIO(content)) as file:
            while file.read(2**22):
                check_unpacked(file.tell())
        return gzip.decompress(content)


class Archive:
    def __init__(self, content: bytes) -> None:
        with _unpacking():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        if len(members := self._zip.infolist()) > MOST_MEMBERS:
            raise TooLarge(f"The zip has more than {MOST_MEMBERS:,} files, which is the limit.")
        check_unpacked(sum(member.file_size for member in members))
        self._members = {_name(member): member for member in members if not _is_clutter(member)}
        self.sizes = {name: member.file_size for name, member in self._members.items()}
        self.tables = [name for name in self.sizes if name.lower().endswith(TABLE_ENDINGS)]

    @property
    def is_workbook(self) -> bool:
        return "[Content_Types].xml" in self.sizes

    def choose_table(self, wanted: str | None) -> str:
        if wanted in self.tables or len(self.tables) == 1:
            return wanted if wanted in self.tables else self.tables[0]
        if not self.tables:
            raise Invalid(f"The zip holds no table. Add one whose name ends in {listed(TABLE_ENDINGS, 9, 'or')}.")
        raise Invalid(f"The zip holds the tables {listed(list(map(quoted, self.tables)))}. Say which to read (sheet).")

    def read(self, name: str) -> bytes:
        member = self._members[name]
        with _unpacking(), self._zip.open(member) as file:
            return file.read(member.file_size)  # with no size, a file that lies about its own is unpacked whole


def _name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without the flag that says so."""
    if member.flag_bits & 0x800:
        return member.filename
    return member.filename.encode("cp437", "replace").decode(errors="replace")


def _is_clutter(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    return member.is_dir() or path.name.startswith((".", "~$")) or path.name == "Thumbs.db" or "__MACOSX" in path.parts


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, OSError, EOFError, RuntimeError, ValueError) as error:
        cause = "it has a password" if "password" in str(error) else str(error)[:200]
        raise Invalid(f"The file cannot be unpacked: {cause}. Pack it again.") from error
