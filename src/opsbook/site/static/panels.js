// Brings the what-if forms to life. Every answer comes from Python: this file only moves text.
// It is a classic script, so that it also runs, and can say what is wrong, on a page opened as a file.
(() => {
  const script = document.currentScript;
  const LOAD_SECONDS = 60;
  const ANSWER_SECONDS = 15;
  const TYPING_PAUSE_MS = 500;

  const forms = [...document.querySelectorAll("form.opsbook-panel")];
  const liveForms = forms.filter((form) => form.dataset.live === "true");
  const controlsOf = (form) => [...form.elements].filter((control) => control.name);
  const valuesOf = (form) => Object.fromEntries(controlsOf(form).map(({ name, value }) => [name, value]));
  const resultOf = (form) => form.querySelector(".opsbook-result");

  function say(form, state, text) {
    form.dataset.state = state;
    form.querySelector(".opsbook-status").textContent = text;
  }

  // Links. The panel that was changed last has the plain names; others get their own name as a prefix.

  const shareable = (form) => controlsOf(form).filter((control) => control.dataset.kind !== "code");
  let changed = [];

  function ownerOf(names) {
    const score = (form) => shareable(form).filter(({ name }) => names.includes(name)).length;
    const best = [...liveForms, ...forms].reduce((a, b) => (score(b) > score(a) ? b : a));
    return score(best) ? best : undefined;
  }

  function linkedValue(control) {
    // "latest" will mean another revision one day, and a link should not.
    if (control.name !== "revision" || control.value !== "latest") return control.value;
    return [...control.options].find((option) => option.value === "latest").previousElementSibling.value;
  }

  function writeLink(last) {
    changed = [last, ...changed.filter((form) => form !== last)];
    const query = new URLSearchParams();
    for (const form of changed) {
      const prefix = form === last ? "" : `${form.dataset.panel}.`;
      for (const control of shareable(form)) {
        if ("always" in control.dataset || control.value !== control.dataset.default) {
          query.set(prefix + control.name, linkedValue(control));
        }
      }
    }
    if (ownerOf([...query.keys()]) !== last) query.set("panel", last.dataset.panel);
    history.replaceState(null, "", `?${query.toString().replaceAll("%2C", ",")}${location.hash}`);
  }

  function readLink() {
    const query = new URLSearchParams(location.search);
    const owner = forms.find((form) => form.dataset.panel === query.get("panel")) ?? ownerOf([...query.keys()]);
    for (const form of forms) {
      const prefix = form === owner ? "" : `${form.dataset.panel}.`;
      if (!shareable(form).some(({ name }) => query.has(prefix + name))) continue;
      for (const control of shareable(form)) {
        const value = query.get(prefix + control.name) ?? control.dataset.default;
        if (control.options && ![...control.options].some((option) => option.value === value)) {
          if (!liveForms.includes(form)) continue;
          control.add(new Option(value, value)); // another spelling, or a mistake: Python will say which
        }
        control.value = value;
      }
      changed.push(form);
      update(form);
    }
    if (owner && !location.hash) addEventListener("load", () => owner.scrollIntoView({ behavior: "instant" }));
  }

  // Python

  let worker;
  let ready = false;
  let busy = false;
  const waiting = new Set();

  function ask(message, seconds) {
    return new Promise((resolve) => {
      const timer = setTimeout(() => resolve({ error: `no answer in ${seconds} seconds`, stuck: true }), seconds * 1000);
      const settle = (reply) => {
        clearTimeout(timer);
        resolve(reply);
      };
      worker.onmessage = ({ data }) => settle(data);
      worker.onerror = () => settle({ error: "its worker did not start" });
      worker.postMessage(message);
    });
  }

  function giveUp(reason) {
    worker?.terminate();
    for (const form of liveForms) {
      if (!form.dataset.answered) form.reset();
      controlsOf(form).forEach((control) => (control.disabled = true));
      resultOf(form).removeAttribute("aria-busy");
      say(form, "failed", `Python could not load (${reason}), so this result cannot be changed here. Reload to try again, or run make lab.`);
    }
  }

  async function startPython() {
    ready = false;
    liveForms.forEach((form) => say(form, "loading", "Loading Python into this page…"));
    if (location.protocol === "file:") return giveUp("the page was opened as a file; serve it with make serve");
    worker = new Worker(new URL("worker.js", script.src), { type: "module" });
    const { error } = await ask({ pyodideUrl: new URL(script.dataset.pyodide, script.src).href }, LOAD_SECONDS);
    if (error) return giveUp(error);
    ready = true;
    liveForms.forEach((form) => say(form, "ready", "Live: change any value. The address bar holds a link to it."));
    answerWaiting();
  }

  async function answerWaiting() {
    while (ready && !busy && waiting.size) {
      const [form] = waiting;
      waiting.delete(form);
      busy = true;
      const reply = await ask({ panel: form.dataset.panel, values: valuesOf(form) }, ANSWER_SECONDS);
      busy = false;
      const result = resultOf(form);
      if (reply.error) result.textContent = `Stopped: ${reply.error}.`;
      else result.innerHTML = reply.html; // Python has escaped whatever was typed
      form.dataset.answered = "true";
      if (!waiting.has(form)) result.removeAttribute("aria-busy");
      if (reply.stuck) {
        worker.terminate();
        startPython();
      }
    }
  }

  function update(form) {
    if (liveForms.includes(form)) {
      resultOf(form).setAttribute("aria-busy", "true");
      waiting.add(form);
      answerWaiting();
      return;
    }
    const values = valuesOf(form);
    for (const figure of resultOf(form).children) {
      figure.hidden = Object.entries(JSON.parse(figure.dataset.for)).some(([name, value]) => values[name] !== value);
    }
  }

  for (const form of forms) {
    let pause;
    form.reset(); // some browsers restore old values on reload, which the result would not match
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("input", ({ target }) => {
      clearTimeout(pause);
      if (target.dataset.kind === "code") {
        pause = setTimeout(() => update(form), TYPING_PAUSE_MS);
      } else {
        update(form);
        writeLink(form);
      }
    });
  }
  if (forms.length) readLink();
  if (liveForms.length) startPython();
})();
