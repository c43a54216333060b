"""What the pages load besides themselves: Pyodide, MathJax and this package's own source."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
PINS = PACKAGE / "site" / "npm"
VERSIONS = json.loads((PINS / "package.json").read_text())["dependencies"]
PYODIDE_CDN = f"https://cdn.jsdelivr.net/pyodide/v{VERSIONS['pyodide']}/full/"
MATHJAX_CDN = f"https://cdn.jsdelivr.net/npm/mathjax@{VERSIONS['mathjax']}/es5/tex-chtml.js"

_PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json")
# The folders are fetched on demand: by some formulas, and by MathJax's context menu.
_MATHJAX_PARTS = ("tex-chtml.js", "output", "input", "ui", "a11y", "sre")
_NPM_SECONDS = 300


def install(folder: Path) -> str | None:
    """Put the pinned packages in `folder`. Returns why not, if that cannot be done."""
    npm, stamp = shutil.which("npm"), folder / "installed.json"
    if npm is None:
        return "npm is not on the PATH"
    lock = (PINS / "package-lock.json").read_bytes()
    if stamp.exists() and stamp.read_bytes() == lock:
        return None
    shutil.copytree(PINS, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    command = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
    try:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=_NPM_SECONDS)
    except (subprocess.SubprocessError, OSError):
        return f"npm ci failed in {folder}"
    stamp.write_bytes(lock)
    return None


def precompile(folder: Path, static: Path) -> bool:
    """Give the pages bytecode for what they import. If that fails, they still work, and start more slowly."""
    shutil.copyfile(PINS / "compile.mjs", folder / "compile.mjs")  # beside node_modules, for its import
    command = ["node", "compile.mjs", str(static.resolve() / "opsbook" / "opsbook.zip")]
    try:
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=_NPM_SECONDS)
    except (subprocess.SubprocessError, OSError):
        return False
    return True


def copy_installed(folder: Path, static: Path) -> None:
    modules = folder / "node_modules"
    for name, source, parts in (
        ("pyodide", modules / "pyodide", _PYODIDE_FILES),
        ("mathjax", modules / "mathjax" / "es5", (*_MATHJAX_PARTS, "../LICENSE")),
    ):
        (static / name).mkdir(parents=True, exist_ok=True)
        for part in parts:
            if (source / part).is_dir():
                shutil.copytree(source / part, static / name / part, dirs_exist_ok=True)
            else:
                shutil.copyfile(source / part, static / name / Path(part).name)


def copy_own(static: Path) -> None:
    """The pages' scripts, and the package as Pyodide unpacks it."""
    folder = static / "opsbook"
    folder.mkdir(parents=True, exist_ok=True)
    for path in (PACKAGE / "site" / "static").iterdir():
        shutil.copyfile(path, folder / path.name)
    with zipfile.ZipFile(folder / "opsbook.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(PACKAGE.rglob("*.py")):
            archive.writestr(path.relative_to(PACKAGE.parent).as_posix(), path.read_bytes())
