"""Files, as the API and the pages both send them."""

import re
from collections.abc import Iterator
from http import HTTPStatus

from starlette.responses import Response, StreamingResponse

from app.tables.writing import MEDIA_TYPES, Output, Parts, write_table


def table_download(stem: str, parts: Parts, output: Output) -> Response:
    return _download(f"{stem}.{output.format}", MEDIA_TYPES[output.format], write_table(parts, output))


def session_download(session_id: int, content: Iterator[bytes]) -> Response:
    return _download(f"session-{session_id}.zip", "application/zip", content)


def rule_download(rule_id: int, content: bytes) -> Response:
    return _download(f"rule-{rule_id}.npz", "application/zip", content)


def media_response(content: bytes, media_type: str, wanted: str | None) -> Response:
    """Browsers seek in a sound by asking for a range of it. Any other kind of range gets the whole, as HTTP allows."""
    headers, size = {"Accept-Ranges": "bytes"}, len(content)
    if found := re.fullmatch(r"bytes=([0-9]{1,12})-([0-9]{0,12})", wanted or ""):
        first, last = int(found[1]), min(int(found[2] or size), size - 1)
        if first <= last:
            headers["Content-Range"] = f"bytes {first}-{last}/{size}"
            return Response(content[first : last + 1], HTTPStatus.PARTIAL_CONTENT, headers, media_type)
    return Response(content, headers=headers, media_type=media_type)


def _download(name: str, media_type: str, content: bytes | Iterator[bytes]) -> Response:
    """The name goes into a header as it is, so it must not be a user's text."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type=media_type)
    return StreamingResponse(content, headers=headers, media_type=media_type)
