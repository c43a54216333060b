// Usage: node compile.mjs OPSBOOK_ZIP
// Compiling is two thirds of Python's start in a page, and only Pyodide can write its own bytecode. So this starts
// Python as a page does, and swaps each module that it loaded for its bytecode, in that archive and in Pyodide's own.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { loadPyodide } from "pyodide";

const COMPILE = `
import io, py_compile, sys, zipfile
from pathlib import Path
import opsbook.explore.planning

loaded = {getattr(module, "__file__", None) for module in sys.modules.values()}

def compiled(archive, root):
    source, result = zipfile.ZipFile(io.BytesIO(archive.to_bytes())), io.BytesIO()
    wanted = {name for name in source.namelist() if name.endswith(".py") and f"{root}/{name}" in loaded}
    if not wanted:
        return None
    with zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            content = source.read(name)
            if name in wanted:
                Path("/one.py").write_bytes(content)
                py_compile.compile("/one.py", "/one.pyc", name, True, -1, py_compile.PycInvalidationMode.UNCHECKED_HASH)
                name, content = name + "c", Path("/one.pyc").read_bytes()
            target.writestr(name, content)
    return result.getvalue()

compiled
`;

const own = process.argv[2];
const pyodide = await loadPyodide();
pyodide.unpackArchive(new Uint8Array(readFileSync(own)), "zip");
const compiled = pyodide.runPython(COMPILE);
const library = pyodide.runPython("next(path for path in sys.path if path.endswith('.zip'))");
for (const [path, root] of [[own, pyodide.FS.cwd()], ["node_modules/pyodide/python_stdlib.zip", library]]) {
  const archive = compiled(new Uint8Array(readFileSync(path)), root);
  if (!archive) continue;
  writeFileSync(`${path}.partial`, archive.toJs());
  renameSync(`${path}.partial`, path);
}
