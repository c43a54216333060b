"""What only Sphinx can expand, written out as plain Markdown. The directive stays beside it, in a comment."""

import inspect
import re
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

_OPEN, _CLOSE = "<!-- make refresh writes out this directive:", "<!-- end of what make refresh writes -->"
_WRITTEN_OUT = re.compile(f"^{_OPEN}\n(.*?)\n-->\n.*?^{_CLOSE}$", re.MULTILINE | re.DOTALL)
_DIRECTIVE = re.compile(r"^```\{(generated|eval-rst)\}(.*?)^```$", re.MULTILINE | re.DOTALL)
_DROPDOWN = re.compile(r"^```\{dropdown\} (.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_AUTODOC = re.compile(r"\.\. auto(?:function|class|exception):: ([\w.]+)(\(\))?(?:\n +:members: (.*))?")


def _signature(documented: Any) -> str:
    try:
        parameters = inspect.signature(documented).parameters.values()
    except (TypeError, ValueError):  # a property, or an exception
        return ""
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters if each.name != "self"]))


def _docstring(documented: Any) -> str:
    """Google-style sections become lists."""
    text = re.sub(r"^([A-Z]\w+):$", r"*\1*\n", inspect.getdoc(documented) or "", flags=re.MULTILINE)
    text = re.sub(r"^    ([\w*, ]+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    return re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE).replace("``", "`")


def _entries(rst: str) -> Iterator[str]:
    if unknown := _AUTODOC.sub("", rst).strip():
        raise ValueError(f"cannot write this out as Markdown: {unknown}")
    for name, unsigned, members in _AUTODOC.findall(rst):
        documented = resolve_name(name)
        yield f"**`{name}`**" + (f" `{signature}`" if not unsigned and (signature := _signature(documented)) else "")
        yield _docstring(documented)
        for member in filter(None, members.split(", ")):
            part = getattr(documented, member)
            yield f"**`{documented.__name__}.{member}`**" + (f" `{_signature(part)}`" if callable(part) else "")
            yield _docstring(part)


def _write_out(directive: re.Match[str]) -> str:
    if directive[1] == "generated":
        function, *arguments = directive[2].split()
        text = _DROPDOWN.sub(r"<details><summary>\1</summary>\n\n\2\n</details>", resolve_name(function)(*arguments))
    else:
        text = "\n\n".join(filter(None, _entries(directive[2])))
    return f"{_OPEN}\n{directive[0]}\n-->\n\n{text.strip()}\n\n{_CLOSE}"


def for_site(text: str) -> str:
    return _WRITTEN_OUT.sub(r"\1", text)


def for_lab(text: str) -> str:
    return _DIRECTIVE.sub(_write_out, for_site(text))
