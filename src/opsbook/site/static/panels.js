// Brings the what-if forms to life. Every answer comes from Python: this file only moves text.
(() => {
  const ANSWER_SECONDS = 15;
  const STUCK_MS = 1000;
  const TYPING_PAUSE_MS = 500;
  const LIVE = "Live: change any value.";
  const ENDLESS = "The likely cause is an endless loop in the code, or ranges too large for a page.";

  const { forms, isLive, startOf } = opsbookLinks;
  const liveForms = forms.filter(isLive);
  const controlsOf = (form) => [...form.elements].filter((control) => control.name);
  const valuesOf = (form) => Object.fromEntries(controlsOf(form).map(({ name, value }) => [name, value]));
  const resultOf = (form) => form.querySelector(".opsbook-result");
  const codeOf = (form) => form.querySelector("[data-kind=code]");
  const likelyCause = (form) => (form.elements.code ? ENDLESS : "");
  const shown = new Map(); // by form, the values that its result is for, or will be
  const pending = new Map(); // by form, the request that it waits for: its id, and when Python got it
  let requests = 0;
  let watchdog;
  let failure; // why Python could not load

  function say(form, state, text) {
    form.dataset.state = state;
    form.querySelector(".opsbook-status").textContent = text;
  }

  function warn(form, sentences) {
    form.querySelector(".opsbook-warning").textContent = sentences.join(" ");
  }

  // Showing

  function markChanges(form) {
    for (const control of controlsOf(form)) {
      const { classList } = control.closest(".opsbook-control");
      if (classList.toggle("changed", control.value !== startOf(control))) control.closest("details")?.setAttribute("open", "");
      classList.toggle("wide", control.value.length > (control.list ? 10 : 13));
      classList.toggle("whole", control.value.length > 28);
    }
  }

  function showProgress(form, done) {
    const search = form.querySelector(".opsbook-search");
    if (!search) return;
    search.querySelector("progress").value = codeOf(form) ? 0 : done;
    search.querySelector("button").textContent = pending.has(form) ? "Stop" : "Run";
  }

  function showSlider(form) {
    const slider = form.querySelector(".opsbook-slider");
    const curve = resultOf(form).querySelector("[data-slider]");
    if (!slider || slider.matches(":active")) return; // its scale holds still while it is dragged
    slider.hidden = !curve;
    if (!curve) return;
    const [value, step, max] = curve.dataset.slider.split(",");
    Object.assign(slider, { min: step, step, max, value });
  }

  function showFigure(form) {
    const key = Object.values(valuesOf(form)).join("|");
    const template = [...form.querySelectorAll("template")].find(({ dataset }) => dataset.for === key);
    resultOf(form).replaceChildren(template.content.cloneNode(true));
    resultOf(form).querySelector("img")?.addEventListener("error", ({ target }) => {
      target.replaceWith("This figure could not be fetched. Choose it again to retry.");
    });
  }

  // Python

  const python = new OpsbookPython({
    loading() {
      clearTimeout(watchdog);
      liveForms.forEach((form) => say(form, "loading", "Loading Python into this page…"));
    },
    ready() {
      liveForms.forEach((form) => say(form, "ready", LIVE));
      [...pending.keys()].forEach(request);
    },
    answer({ panel, id, html, done, error }) {
      const form = liveForms.find((form) => form.dataset.panel === panel);
      watch();
      if (pending.get(form)?.id !== id) return;
      form.dataset.answered = id;
      if (error) return abandon(form, `Stopped: ${error}.`);
      resultOf(form).innerHTML = html; // Python has escaped whatever was typed
      opsbookReading.watchTables(resultOf(form));
      if (typeof done !== "number") return settle(form, 1);
      resultOf(form).setAttribute("aria-busy", "partly");
      showProgress(form, done);
    },
    failed(reason) {
      failure = reason;
      for (const form of liveForms) {
        // The controls go back to what the result is for, but never at the cost of what the reader wrote.
        const written = controlsOf(form).filter((one) => one.matches("textarea") && one.value !== startOf(one));
        for (const control of form.querySelectorAll(":is(input, select, textarea, .opsbook-search button)")) {
          if (control.name && !form.dataset.answered && !written.includes(control)) control.value = startOf(control);
          control.disabled = !written.includes(control);
        }
        markChanges(form);
        settle(form, 0);
        const whose = written.length ? " It is not for your text, which is kept." : "";
        say(form, "failed", `Python could not load (${reason}), so this result cannot be changed here.${whose} Reload to try again, or run make lab.`);
      }
    },
  });

  function watch() {
    clearTimeout(watchdog);
    if (!pending.size || !python.ready) return;
    watchdog = setTimeout(() => {
      for (const form of [...pending.keys()]) {
        abandon(form, `Stopped: no answer in ${ANSWER_SECONDS} seconds. ${likelyCause(form)}`);
      }
      python.start();
    }, ANSWER_SECONDS * 1000);
  }

  function settle(form, done) {
    pending.delete(form);
    resultOf(form).removeAttribute("aria-busy");
    showProgress(form, done);
    showSlider(form);
    watch();
  }

  function abandon(form, why) {
    resultOf(form).textContent = why;
    settle(form, 0);
  }

  function request(form) {
    if (failure) return;
    // Python cannot hear of the mended code while it is in the old code's loop.
    if (codeOf(form) && python.ready && Date.now() - pending.get(form)?.since > STUCK_MS) python.start();
    const idle = !pending.size || !pending.get(form)?.since;
    pending.set(form, { id: ++requests, since: python.ready ? (pending.get(form)?.since ?? Date.now()) : undefined });
    resultOf(form).setAttribute("aria-busy", "true");
    showProgress(form, 0);
    if (idle) watch();
    if (python.ready) say(form, "ready", LIVE);
    python.ask(form.dataset.panel, requests, valuesOf(form));
  }

  function stop(form) {
    if (codeOf(form)) {
      abandon(form, python.ready ? `Stopped before it had an answer. ${likelyCause(form)}` : "Stopped before it began.");
      return python.ready && python.start();
    }
    python.ask(form.dataset.panel, ++requests);
    if (form.dataset.answered !== String(pending.get(form).id)) return abandon(form, "Stopped before it had an answer.");
    settle(form, form.querySelector("progress").value);
    say(form, "ready", "Stopped. This is what it had found so far.");
  }

  function update(form) {
    const values = JSON.stringify(valuesOf(form));
    markChanges(form);
    shown.set(form, values);
    (isLive(form) ? request : showFigure)(form);
  }

  // Links

  function mark(owner) {
    forms.forEach((form) => form.classList.toggle("linked", form === owner));
  }

  function follow() {
    const { owner, troubles } = opsbookLinks.read();
    for (const form of forms) {
      warn(form, troubles.get(form) ?? []);
      markChanges(form);
      if (JSON.stringify(valuesOf(form)) !== shown.get(form)) update(form);
    }
    mark(owner);
    if (failure) python.on.failed(failure);
    return owner;
  }

  function link(form) {
    const omitted = opsbookLinks.write(form);
    warn(form, omitted.map((name) => `The ${name} is too long for a link. It stays in this tab; send it separately.`));
    if (!form.classList.contains("linked")) mark(undefined);
  }

  async function copyLink(form, button) {
    link(form);
    try {
      await navigator.clipboard.writeText(location.href);
      button.textContent = codeOf(form) ? `Copied, without the ${codeOf(form).name}` : "Copied";
    } catch {
      button.textContent = "Copy it from the address bar";
    }
    setTimeout(() => (button.textContent = "Copy link"), 3000);
  }

  for (const form of forms) {
    let pause;
    const copy = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy link" });
    copy.addEventListener("click", () => copyLink(form, copy));
    form.querySelector(".opsbook-head").append(copy);
    resultOf(form).before(Object.assign(document.createElement("div"), { className: "opsbook-warning", role: "alert" }));
    form.reset(); // some browsers restore old values on reload, which the result would not match
    shown.set(form, JSON.stringify(valuesOf(form)));
    if (codeOf(form)) opsbookEditor(codeOf(form));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.querySelector(".opsbook-search button")?.addEventListener("click", () => {
      clearTimeout(pause);
      (pending.has(form) ? stop : update)(form);
    });
    form.addEventListener("input", ({ target }) => {
      clearTimeout(pause);
      if (target.type === "range") form.elements.tile.value = target.value;
      if (target === codeOf(form)) return (pause = setTimeout(() => update(form), TYPING_PAUSE_MS));
      update(form);
      link(form);
    });
    form.querySelector(".opsbook-slider")?.addEventListener("change", () => pending.has(form) || showSlider(form));
    showSlider(form);
  }
  if (!forms.length) return;
  const owner = follow();
  if (owner && !location.hash) opsbookReading.arriveAt(owner, "start");
  addEventListener("popstate", follow);
  if (liveForms.length) python.start();
})();
