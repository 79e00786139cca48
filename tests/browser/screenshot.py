"""Writes the picture of the report that the docs show."""

import sys
import tempfile
from pathlib import Path

import ledgers
from browser import chromium

WIDTH, ROWS, MOST_BYTES = 1280, 2, 250_000

with tempfile.TemporaryDirectory() as folder, chromium() as browser:
    page = browser.new_page(viewport={"width": WIDTH, "height": 2000})
    page.goto(ledgers.estate(Path(folder)).path.as_uri())
    page.locator("details").first.evaluate("it => it.open = true")
    bottom = page.locator("details").nth(ROWS).bounding_box()["y"] + 1
    picture = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom})

if len(picture) > MOST_BYTES:
    sys.exit(f"the picture has {len(picture):,} bytes, and at most {MOST_BYTES:,} are wanted")
Path(sys.argv[1]).write_bytes(picture)
