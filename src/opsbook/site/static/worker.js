// Runs the package's own Python, off the page's main thread.

let answer;

async function start(pyodideUrl) {
  // If this download fails, loadPyodide neither resolves nor rejects, so ask first.
  const probe = await fetch(new URL("pyodide.asm.wasm", pyodideUrl), { method: "HEAD" });
  const source = await fetch(new URL("opsbook.zip", import.meta.url));
  if (!probe.ok || !source.ok) throw new Error("a download failed");
  const { loadPyodide } = await import(new URL("pyodide.mjs", pyodideUrl));
  const pyodide = await loadPyodide({ indexURL: pyodideUrl });
  pyodide.unpackArchive(await source.arrayBuffer(), "zip");
  answer = pyodide.pyimport("opsbook.explore.planning").answer_page;
}

self.onmessage = async ({ data }) => {
  try {
    if (data.pyodideUrl) await start(data.pyodideUrl);
    self.postMessage({ html: data.panel && answer(data.panel, JSON.stringify(data.values)) });
  } catch (error) {
    self.postMessage({ error: String(error).trim().split("\n").pop() });
  }
};
