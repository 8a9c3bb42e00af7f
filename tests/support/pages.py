"""Steps that several journeys share."""

import struct
import zlib

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.api import as_csv


def find_serious_faults(page):
    """Only the findings leave the browser: the whole report is slow to hand over."""
    page.evaluate(f"{Axe().axe_script};0")
    return page.evaluate(
        """async () => (await axe.run({resultTypes: ["violations"]})).violations
            .filter((one) => ["serious", "critical"].includes(one.impact)).map((one) => [one.id, one.nodes[0].html])"""
    )


def as_file(name, content, media_type="text/csv"):
    return {"name": name, "mimeType": media_type, "buffer": content if isinstance(content, bytes) else as_csv(content)}


def upload(page, name, rows, purpose=None):
    page.goto("/new")
    page.get_by_label("File of cases").set_input_files(as_file(f"{name}.csv", rows))
    expect(page.locator("#preview")).to_contain_text(f"{len(rows):,} cases")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("heading", name="What do you want?")).to_be_visible()
    if purpose:
        page.get_by_role("link", name=purpose).click()


def open_desk(page, session):
    page.goto(session.replace("sessions", "desk"))
    return page


def png(width=320, height=200):
    """A gradient."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    lines = b"".join(b"\0" + bytes([40, 90 + y * 120 // height, 160]) * width for y in range(height))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")


def drop_reply(route):
    """A route handler that lets the server process a request, and loses its reply."""
    route.fetch()
    route.abort()
