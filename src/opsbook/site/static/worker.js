// Runs the package's own Python, off the page's main thread.

let answers;
const newest = {}; // by panel, the request that is wanted
const pause = () => new Promise((resolve) => setTimeout(resolve));

async function start(pyodideUrl) {
  // If this download fails, loadPyodide neither resolves nor rejects, so ask first.
  const probe = await fetch(new URL("pyodide.asm.wasm", pyodideUrl), { method: "HEAD" });
  const source = await fetch(new URL("opsbook.zip", import.meta.url));
  if (!probe.ok || !source.ok) throw new Error("a download failed");
  const { loadPyodide } = await import(new URL("pyodide.mjs", pyodideUrl));
  const pyodide = await loadPyodide({ indexURL: pyodideUrl });
  pyodide.unpackArchive(await source.arrayBuffer(), "zip");
  answers = pyodide.pyimport("opsbook.explore.planning").answer_page;
}

// A search answers many times. Between answers, other panels get their turn, and a newer request ends it.
async function serve({ panel, id, values, hunting }) {
  newest[panel] = id;
  await pause();
  if (!values || newest[panel] !== id) return;
  for (const reply of answers(panel, JSON.stringify(values), hunting)) {
    self.postMessage({ panel, id, ...JSON.parse(reply) });
    await pause();
    if (newest[panel] !== id) return;
  }
}

self.onmessage = async ({ data }) => {
  try {
    if (data.panel) return await serve(data);
    await start(data.pyodideUrl);
    self.postMessage({});
  } catch (error) {
    self.postMessage({ panel: data.panel, id: data.id, error: String(error).trim().split("\n").pop() });
  }
};
