"""Move the figures that a page embeds out to files, so that a reader fetches only those that they look at."""

import base64
import hashlib
import re
from pathlib import Path

_EMBEDDED = re.compile(r'(<img [^>]*?)src="data:image/(png|svg)(?:\+xml)?;base64,([^"]*)"')


def moved_out(html: str, folder: Path, address: str) -> str:
    """`html`, with its figures in `folder`, which the page knows as `address`."""

    def move(found: re.Match[str]) -> str:
        tag, suffix, data = found.groups()
        name = f"{hashlib.sha256(data.encode()).hexdigest()[:16]}.{suffix}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(base64.b64decode(data))
        return f'{tag}src="{address}/{name}"'

    return _EMBEDDED.sub(move, html)
