// Brings the what-if forms to life. Every answer comes from Python: this file only moves text.
// An answer is only ever shown beside the values that it is for.
(() => {
  const ANSWER_SECONDS = 15;
  const STUCK_MS = 1000;
  const TYPING_PAUSE_MS = 500;
  const QUICK_MS = 300; // an answer that comes sooner replaces the last one directly, with no flicker
  const LIVE = "Live: change any value.";
  const WORKING = "The answer for these values is on its way…";
  const NO_ANSWER = "There is no answer for these values.";
  const ENDLESS = "The likely cause is an endless loop in the code, or ranges too large for a page.";

  const { forms, isLive, startOf } = opsbookLinks;
  const liveForms = forms.filter(isLive);
  const controlsOf = (form) => [...form.elements].filter((control) => control.name);
  const valuesOf = (form) => Object.fromEntries(controlsOf(form).map(({ name, value }) => [name, value]));
  const resultOf = (form) => form.querySelector(".opsbook-result");
  const buttonsOf = (form) => form.querySelectorAll(".opsbook-search button");
  const ownTextOf = (form) => form.querySelector("[data-kind=code]"); // code or a list, which no link holds
  const isSample = (form) => controlsOf(form).every((control) => control.value === startOf(control));
  const likelyCause = (form) => (form.elements.code ? ENDLESS : "");

  // Each of these is by form.
  const samples = new Map(); // the answer that came with the page
  const shown = new Map(); // the values that its result is for, or will be
  const pending = new Map(); // the request that it waits for: id, action, whether it is partly answered, and since when
  const typing = new Map(); // the timer of a pause in the typing
  const fading = new Map(); // the timer that takes an outdated answer away
  const unfolded = new Map(forms.map((form) => [form, new Map()])); // whether each fold of its result was left open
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

  // A fold is known by the words of its summary, whose numbers change from one answer to the next.
  const nameOf = (fold) => fold.querySelector("summary").textContent.replace(/[\d,]+/g, "");

  function rememberFolds(form) {
    for (const fold of resultOf(form).querySelectorAll("details")) unfolded.get(form).set(nameOf(fold), fold.open);
  }

  function showAnswer(form, html) {
    clearTimeout(fading.get(form));
    rememberFolds(form);
    resultOf(form).style.minHeight = "";
    resultOf(form).innerHTML = html; // Python has escaped whatever was typed
    for (const fold of resultOf(form).querySelectorAll("details")) fold.open = unfolded.get(form).get(nameOf(fold)) ?? fold.open;
    opsbookReading.watchTables(resultOf(form));
  }

  function showNoAnswer(form, why) {
    showAnswer(form, "");
    resultOf(form).textContent = why;
  }

  // The values have changed. The result keeps its height, so that the page holds still.
  function withdrawAnswer(form) {
    const result = resultOf(form);
    function withdraw() {
      rememberFolds(form);
      result.style.minHeight = `${result.offsetHeight}px`;
      result.textContent = WORKING;
    }
    result.setAttribute("aria-busy", "true");
    clearTimeout(fading.get(form));
    if (python.ready && !ownTextOf(form)) fading.set(form, setTimeout(withdraw, QUICK_MS));
    else withdraw();
  }

  function showProgress(form, done) {
    const bar = form.querySelector(".opsbook-search progress");
    if (bar) bar.value = done;
    for (const button of buttonsOf(form)) {
      button.textContent = pending.get(form)?.action === button.value ? "Stop" : button.dataset.label;
    }
  }

  function showSlider(form) {
    const slider = form.querySelector(".opsbook-slider");
    if (!slider || slider.matches(":active")) return; // its scale holds still while it is dragged
    const curve = resultOf(form).querySelector("[data-slider]");
    const others = JSON.stringify({ ...valuesOf(form), tile: undefined });
    if (curve) {
      const [value, step, max] = curve.dataset.slider.split(",");
      Object.assign(slider, { min: step, step, max, value });
      slider.dataset.for = others;
    }
    slider.hidden = slider.dataset.for !== others; // it stays for a tile that has no plot, so that one can slide back
  }

  function showFigure(form) {
    const key = Object.values(valuesOf(form)).join("|");
    const template = [...form.querySelectorAll("template")].find(({ dataset }) => dataset.for === key);
    showAnswer(form, template.innerHTML);
    resultOf(form).querySelector("img")?.addEventListener("error", ({ target }) => {
      target.replaceWith("This figure could not be fetched. Choose it again to retry.");
    });
  }

  // The controls keep what the link or the reader put there. A text box can still be copied from, or reset.
  function showWithoutPython(form) {
    if (isSample(form) && !form.dataset.withheld) showAnswer(form, samples.get(form));
    else showNoAnswer(form, NO_ANSWER);
    for (const control of form.querySelectorAll(".opsbook-control :is(input, select), .opsbook-slider, .opsbook-search button")) {
      control.disabled = true;
    }
    settle(form);
    say(form, "failed", `Python could not load (${failure}), so nothing can be worked out here. Reload to try again, or run make lab.`);
  }

  // Python

  const python = new OpsbookPython({
    loading() {
      clearTimeout(watchdog);
      liveForms.forEach((form) => say(form, "loading", "Loading Python into this page…"));
    },
    ready() {
      liveForms.forEach((form) => say(form, "ready", LIVE));
      for (const [form, { action }] of [...pending]) request(form, action);
    },
    answer({ panel, id, html, done, error }) {
      const form = liveForms.find((form) => form.dataset.panel === panel);
      watch();
      if (pending.get(form)?.id !== id) return;
      if (error) {
        abandon(form, `Stopped: ${error}.`);
        if (form.elements.code) python.start(); // the code may have left Python unusable
        return;
      }
      showAnswer(form, html);
      if (typeof done !== "number") return settle(form);
      Object.assign(pending.get(form), { partlyAnswered: true, since: Date.now() });
      resultOf(form).setAttribute("aria-busy", "partly");
      showProgress(form, done);
    },
    failed(reason) {
      failure = reason;
      liveForms.forEach(showWithoutPython);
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

  function settle(form, done = 0) {
    pending.delete(form);
    resultOf(form).removeAttribute("aria-busy");
    showProgress(form, done);
    showSlider(form);
    watch();
  }

  // What a search has found so far stays, and says that it is not the whole.
  function abandon(form, why) {
    if (!pending.get(form)?.partlyAnswered) {
      showNoAnswer(form, why);
      return settle(form);
    }
    const textContent = `${why} This is what it had found so far.`;
    resultOf(form).prepend(Object.assign(document.createElement("div"), { className: "opsbook-stopped", textContent }));
    settle(form, form.querySelector("progress")?.value);
  }

  function request(form, action) {
    if (failure) return showWithoutPython(form);
    const waitingSince = pending.get(form)?.since;
    // Python cannot hear of the mended code while it is in the old code's loop.
    if (ownTextOf(form) && python.ready && Date.now() - waitingSince > STUCK_MS) python.start();
    pending.set(form, { id: ++requests, action, since: python.ready ? (waitingSince ?? Date.now()) : undefined });
    withdrawAnswer(form);
    showProgress(form, 0);
    if (!waitingSince) watch();
    python.ask(form.dataset.panel, requests, valuesOf(form), action === "hunt");
  }

  function stop(form) {
    if (pending.get(form).partlyAnswered) abandon(form, "Stopped.");
    else if (python.ready) abandon(form, `Stopped before it had an answer. ${likelyCause(form)}`);
    else abandon(form, "Stopped before it began.");
    if (ownTextOf(form) && python.ready) python.start();
    else python.ask(form.dataset.panel, ++requests);
  }

  function update(form, action = "run") {
    clearTimeout(typing.get(form));
    delete form.dataset.withheld;
    markChanges(form);
    shown.set(form, JSON.stringify(valuesOf(form)));
    if (isLive(form)) request(form, action);
    else showFigure(form);
  }

  // Answers that are still coming are for the text as it was.
  function forget(form) {
    clearTimeout(typing.get(form));
    shown.delete(form);
    if (pending.has(form)) Object.assign(pending.get(form), { id: undefined, partlyAnswered: false });
  }

  function updateAfterTyping(form) {
    if (failure) return update(form);
    forget(form);
    withdrawAnswer(form);
    typing.set(form, setTimeout(() => update(form), TYPING_PAUSE_MS));
  }

  // Links

  function mark(owner) {
    forms.forEach((form) => form.classList.toggle("linked", form === owner));
  }

  // The sender of a link meant their own list, so a review of any other would be taken for theirs.
  function withholdAnswer(form) {
    forget(form);
    form.dataset.withheld = true;
    showNoAnswer(form, "Paste the sender's list, or press Run to review the one above.");
    settle(form);
  }

  function follow() {
    const { owner, troubles, lackingText } = opsbookLinks.read();
    for (const form of forms) {
      warn(form, troubles.get(form) ?? []);
      markChanges(form);
      if (lackingText.has(form) && !form.elements.code) withholdAnswer(form);
      else if (JSON.stringify(valuesOf(form)) !== shown.get(form)) update(form);
    }
    mark(owner);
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
      button.textContent = ownTextOf(form) ? `Copied, without the ${ownTextOf(form).name}` : "Copied";
    } catch {
      button.textContent = "Copy it from the address bar";
    }
    setTimeout(() => (button.textContent = "Copy link"), 3000);
  }

  for (const form of forms) {
    const copy = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy link" });
    copy.addEventListener("click", () => copyLink(form, copy));
    form.querySelector(".opsbook-head").append(copy);
    resultOf(form).before(Object.assign(document.createElement("div"), { className: "opsbook-warning", role: "alert" }));
    form.reset(); // some browsers restore old values on reload, which the result would not match
    for (const control of form.elements) control.disabled = false;
    samples.set(form, resultOf(form).innerHTML);
    shown.set(form, JSON.stringify(valuesOf(form)));
    if (ownTextOf(form)) opsbookEditor(ownTextOf(form));
    form.addEventListener("submit", (event) => event.preventDefault());
    for (const button of buttonsOf(form)) {
      button.addEventListener("click", () => {
        clearTimeout(typing.get(form));
        if (pending.get(form)?.action === button.value) stop(form);
        else update(form, button.value);
      });
    }
    form.addEventListener("input", ({ target }) => {
      if (target === ownTextOf(form)) {
        if (form.querySelector(".opsbook-warning").textContent) link(form); // it spoke of the text as it was
        return updateAfterTyping(form);
      }
      if (target.type === "range") form.elements.tile.value = target.value;
      else if (!target.name) return;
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
