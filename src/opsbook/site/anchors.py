"""Links to sections. JupyterLab's ids keep a heading's case and punctuation, and the site's keep neither."""

import json
import re
from pathlib import Path

_FENCED = re.compile(r"^(```+).*?^\1$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^#+ +(.+?) *$", re.MULTILINE)
_SECTION_LINK = re.compile(r"(?<=\]\()([\w-]+\.(?:md|ipynb))?#((?:[^\s()]|\([^\s()]*\))+)(?=\))")


def _site_id(lab_id: str) -> str:
    return re.sub(r"[^\w-]", "", lab_id.lower())


def lab_ids(page: Path) -> list[str]:
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return [re.sub("[`*]", "", heading).replace(" ", "-") for heading in _HEADING.findall(_FENCED.sub("", text))]


def for_lab(text: str, page: Path) -> str:
    """Each link names its file too, or JupyterLab would stop at the same heading in another open tab."""

    def respell(link: re.Match[str]) -> str:
        target = page.with_name(link[1] or page.name)
        for lab_id in lab_ids(target) if target.exists() else ():
            if _site_id(lab_id) == _site_id(link[2]):
                return f"{target.name}#{lab_id}"
        raise ValueError(f"{page.name} links to {link[0]}, and there is no such heading")

    return _SECTION_LINK.sub(respell, text)


def for_site(text: str, page: Path) -> str:
    def respell(link: re.Match[str]) -> str:
        return f"{'' if link[1] in (None, page.name) else link[1]}#{_site_id(link[2])}"

    return _SECTION_LINK.sub(respell, text)
