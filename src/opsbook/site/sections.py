"""What the site's search reads: the text of each section.

Sphinx's own index holds stems of words. It drops numbers, cannot find part of a Chinese term, and knows only pages.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from html.parser import HTMLParser
from pathlib import Path

SEARCH_PAGE = """\
<h1>Search</h1>
<form class="bd-search d-flex align-items-center" role="search">
<i class="fa-solid fa-magnifying-glass"></i>
<input type="search" class="form-control" name="q" aria-label="Search this book" autocapitalize="off">
</form>
<noscript><p>Search needs JavaScript.</p></noscript>
<div id="search-results"><p class="search-summary" role="status"></p><ul class="search"></ul></div>
<script src="_static/opsbook/sections.js"></script>
"""
# search.js passes over the same when it highlights.
_UNREAD_TAGS = {"script", "style", "template", "textarea", "select", "datalist", "svg", "button"}
_UNREAD_CLASSES = {"headerlink", "math", "toctree-wrapper", "opsbook-status", "collapsed", "expanded"}
_INLINE = {"a", "b", "code", "em", "i", "span", "strong", "sub", "sup"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}


class _Sections(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[dict[str, str]] = []
        self._in_article = self._in_heading = False
        self._unread: list[str] = []  # the open tag that is passed over, and any of its name within it

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        anchor, classes = dict(attrs).get("id"), (dict(attrs).get("class") or "").split()
        self._in_article |= tag == "article"
        if self._unread:
            self._unread += [tag] * (tag == self._unread[0])
        elif tag in _UNREAD_TAGS or _UNREAD_CLASSES.intersection(classes):
            self._unread = [tag]
        elif self._in_article and anchor and tag in ("section", "dt"):
            title = anchor.removeprefix("term-") if tag == "dt" else ""
            self.found.append({"anchor": anchor, "title": title, "text": ""})
        elif tag not in _INLINE:
            self.handle_data(" ")
            self._in_heading |= tag in _HEADINGS and bool(self.found) and not self.found[-1]["title"]

    def handle_endtag(self, tag: str) -> None:
        if self._unread:
            self._unread = self._unread[tag == self._unread[0] :]
        elif tag not in _INLINE:
            self._in_article &= tag != "article"
            self._in_heading &= tag not in _HEADINGS
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if self._in_article and self.found and not self._unread:
            self.found[-1]["title" if self._in_heading else "text"] += data


def _sections(page: str, html: str) -> Iterator[dict[str, str]]:
    parser = _Sections()
    parser.feed(html)
    for section in parser.found:
        whole = section | {"page": page, "chapter": parser.found[0]["title"]}
        yield {name: " ".join(text.split()) for name, text in whole.items()}


def index_script(pages: Mapping[str, str]) -> str:
    """From each page's address and HTML. It is a script, so that search also works in a site opened as files."""
    sections = [section for page, html in pages.items() for section in _sections(page, html)]
    return f"const opsbookSections = {json.dumps(sections, ensure_ascii=False)};\n"


def write_index(site: Path, pages: Iterable[str]) -> None:
    script = index_script({page: (site / page).read_text(encoding="utf-8") for page in pages})
    (site / "_static" / "opsbook" / "sections.js").write_text(script, encoding="utf-8")
    for unused in ("searchindex.js", "_static/searchtools.js", "_static/language_data.js"):
        (site / unused).write_text("")  # the theme asks for them on every page
