"""The one reader of users' files. A file's content says what it is, whatever its name."""

from dataclasses import replace

import charset_normalizer

from app.errors import Invalid
from app.tables.delimited import open_delimited
from app.tables.options import UNSAID, FileOptions
from app.tables.packed import Archive, gunzip
from app.tables.parquet import open_parquet
from app.tables.records import LOOKS_LIKE_JSON, open_json
from app.tables.sheet import Sheet
from app.tables.source import Progress, Source, gather
from app.tables.workbook import list_worksheets, open_workbook

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
GZIP, ZIP, PARQUET, OLD_OFFICE = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06"), b"PAR1\x15", b"\xd0\xcf\x11\xe0"


def read_file(
    content: bytes, options: FileOptions = UNSAID, progress: Progress | None = None, enough: int | None = None
) -> Sheet:
    """It may stop once it has `enough` rows."""
    if content.startswith(GZIP) and open_archive(content := gunzip(content)):
        raise Invalid("The file is a zip inside a gzip, whose media would not be found. Give the zip itself.")
    if (archive := open_archive(content)) is None:
        return gather(_open(content, options), options, progress, enough)
    name = archive.choose_table(options.sheet)
    within = options.model_copy(update={"sheet": None}) if options.sheet == name else options
    return gather(_open(archive.read(name), within), options, progress, enough)


def open_archive(content: bytes) -> Archive | None:
    """If it is a zip of files, and not a workbook."""
    return archive if content.startswith(ZIP) and not (archive := Archive(content)).is_workbook else None


def list_sheets(content: bytes) -> list[str]:
    """What the option `sheet` can name."""
    if archive := open_archive(content):
        return archive.tables
    return list_worksheets(content) if content.startswith(ZIP) else []


def is_packed(opening: bytes) -> bool:
    return opening.startswith((GZIP, *ZIP, PARQUET))


def _open(content: bytes, options: FileOptions) -> Source:
    if content.startswith(ZIP) and Archive(content).is_workbook:
        return open_workbook(content, options)
    if content.startswith(PARQUET):
        return open_parquet(content)
    if content.startswith(OLD_OFFICE):
        raise Invalid("The workbook is in the old xls format, or has a password. Save it as xlsx, with none.")
    text, encoding = _decode(content, options.encoding)
    source = open_json(text) if LOOKS_LIKE_JSON.match(text) else open_delimited(text, options)
    return replace(source, found=source.found | {"encoding": encoding})


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    if not content:
        raise Invalid("The file is empty.")
    # Tables are not prose, so the library's ranking is left out: it can prefer Windows-1252 for valid UTF-8.
    tried = [encoding] if encoding else ENCODINGS
    matches = charset_normalizer.from_bytes(content, cp_isolation=tried, threshold=100, preemptive_behaviour=False)
    match = min(
        (one for one in matches if one.encoding in tried), key=lambda one: tried.index(one.encoding), default=None
    )
    if match is None or "\0" in (text := str(match)):
        raise Invalid(
            f"The file is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, nor xlsx, Parquet, gzip or zip. "
            'Name its encoding, or save it as "CSV UTF-8".'
        )
    return text, match.encoding
