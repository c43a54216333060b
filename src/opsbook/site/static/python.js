// The page's Python, in a worker. These are classic scripts, so that they also run, and can say what is wrong, on a
// page opened as a file.
class OpsbookPython {
  static #script = document.currentScript;
  static #LOAD_SECONDS = 60;
  #worker;
  #timer;
  ready = false;

  // It calls on.loading(), then on.ready() and on.answer(reply), or on.failed(reason).
  constructor(on) {
    this.on = on;
  }

  // Also ends whatever Python was doing: nothing else can interrupt it.
  start() {
    const { src, dataset } = OpsbookPython.#script;
    const seconds = OpsbookPython.#LOAD_SECONDS;
    this.#end();
    this.on.loading();
    if (location.protocol === "file:") return this.#fail("the page was opened as a file; serve it with make serve");
    this.#worker = new Worker(new URL("worker.js", src), { type: "module" });
    this.#worker.onerror = () => this.#fail("its worker did not start");
    this.#worker.onmessage = ({ data }) => {
      if (data.panel) return this.on.answer(data);
      if (data.error) return this.#fail(data.error);
      clearTimeout(this.#timer);
      this.ready = true;
      this.on.ready();
    };
    this.#worker.postMessage({ pyodideUrl: new URL(dataset.pyodide, src).href });
    this.#timer = setTimeout(() => this.#fail(`no answer in ${seconds} seconds`), seconds * 1000);
  }

  // A request with no values only ends the panel's earlier one.
  ask(panel, id, values, hunting) {
    if (this.ready) this.#worker.postMessage({ panel, id, values, hunting });
  }

  #end() {
    clearTimeout(this.#timer);
    this.#worker?.terminate();
    this.ready = false;
  }

  #fail(reason) {
    this.#end();
    this.on.failed(reason);
  }
}
