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

  const LIVE = "Live: change any value. The address bar holds a link to it.";
  let worker;
  let ready = false;
  let requests = 0;
  let watchdog;
  const pending = new Map(); // by form, the request that it waits for

  function watch(seconds, expired) {
    clearTimeout(watchdog);
    if (seconds) watchdog = setTimeout(() => expired(`no answer in ${seconds} seconds`), seconds * 1000);
  }

  function showProgress(form, done) {
    const search = form.querySelector(".opsbook-search");
    if (!search) return;
    search.querySelector("progress").value = done;
    search.querySelector("button").textContent = pending.has(form) ? "Stop" : "Run";
  }

  function showSlider(form) {
    const slider = form.querySelector(".opsbook-slider");
    const curve = resultOf(form).querySelector("[data-slider]");
    if (slider) slider.hidden = !curve;
    if (!slider || !curve) return;
    const [value, step, max] = curve.dataset.slider.split(",");
    Object.assign(slider, { min: step, step, max, value });
  }

  function settle(form, done = 1) {
    pending.delete(form);
    resultOf(form).removeAttribute("aria-busy");
    showProgress(form, done);
    showSlider(form);
    watch(pending.size && ANSWER_SECONDS, restart);
  }

  function giveUp(reason) {
    watch();
    worker?.terminate();
    for (const form of liveForms) {
      if (!form.dataset.answered) form.reset();
      [...form.elements].forEach((control) => (control.disabled = true));
      markChanges(form);
      settle(form, 0);
      say(form, "failed", `Python could not load (${reason}), so this result cannot be changed here. Reload to try again, or run make lab.`);
    }
  }

  function startPython() {
    ready = false;
    liveForms.forEach((form) => say(form, "loading", "Loading Python into this page…"));
    if (location.protocol === "file:") return giveUp("the page was opened as a file; serve it with make serve");
    worker = new Worker(new URL("worker.js", script.src), { type: "module" });
    worker.onerror = () => giveUp("its worker did not start");
    worker.onmessage = ({ data }) => (data.panel ? receive(data) : data.error ? giveUp(data.error) : begin());
    worker.postMessage({ pyodideUrl: new URL(script.dataset.pyodide, script.src).href });
    watch(LOAD_SECONDS, giveUp);
  }

  function begin() {
    ready = true;
    watch(pending.size && ANSWER_SECONDS, restart);
    liveForms.forEach((form) => say(form, "ready", LIVE));
    [...pending.keys()].forEach(request);
  }

  function restart(reason) {
    for (const form of pending.keys()) receive({ panel: form.dataset.panel, id: pending.get(form), error: reason });
    worker.terminate();
    startPython();
  }

  function request(form) {
    if (ready && !pending.size) watch(ANSWER_SECONDS, restart);
    pending.set(form, ++requests);
    resultOf(form).setAttribute("aria-busy", "true");
    showProgress(form, 0);
    if (!ready) return;
    say(form, "ready", LIVE);
    worker.postMessage({ panel: form.dataset.panel, id: requests, values: valuesOf(form) });
  }

  function receive({ panel, id, html, done, error }) {
    const form = liveForms.find((form) => form.dataset.panel === panel);
    watch(pending.size && ANSWER_SECONDS, restart);
    if (pending.get(form) !== id) return;
    if (error) resultOf(form).textContent = `Stopped: ${error}.`;
    else resultOf(form).innerHTML = html; // Python has escaped whatever was typed
    form.dataset.answered = id;
    if (typeof done === "number") showProgress(form, done);
    else settle(form);
  }

  function stop(form) {
    if (ready) worker.postMessage({ panel: form.dataset.panel, id: ++requests });
    if (form.dataset.answered !== String(pending.get(form))) resultOf(form).textContent = "No call was tried.";
    settle(form, form.querySelector("progress").value);
    if (ready) say(form, "ready", "Stopped. This is what it had found so far.");
  }

  function markChanges(form) {
    for (const control of controlsOf(form)) {
      const start = control.options ? form.querySelector(`#${control.id} [selected]`)?.value : control.defaultValue;
      const changed = control.closest(".opsbook-control").classList.toggle("changed", control.value !== start);
      if (changed) control.closest("details")?.setAttribute("open", "");
    }
  }

  function update(form) {
    markChanges(form);
    if (liveForms.includes(form)) return request(form);
    const values = valuesOf(form);
    for (const figure of resultOf(form).children) {
      figure.hidden = Object.entries(JSON.parse(figure.dataset.for)).some(([name, value]) => values[name] !== value);
    }
  }

  for (const form of forms) {
    let pause;
    form.reset(); // some browsers restore old values on reload, which the result would not match
    form.addEventListener("submit", (event) => event.preventDefault());
    form.querySelector(".opsbook-search button")?.addEventListener("click", () => {
      clearTimeout(pause);
      (pending.has(form) ? stop : request)(form);
    });
    form.addEventListener("input", ({ target }) => {
      clearTimeout(pause);
      if (target.type === "range") form.elements.tile.value = target.value;
      if (target.dataset.kind === "code") {
        pause = setTimeout(() => update(form), TYPING_PAUSE_MS);
      } else {
        update(form);
        writeLink(form);
      }
    });
    showSlider(form);
  }
  if (forms.length) readLink();
  if (liveForms.length) startPython();
})();
