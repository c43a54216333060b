// The panels' values in the page's address. The panel that was changed last has the plain names; others get their own
// name as a prefix. Code is never in it.
const opsbookLinks = (() => {
  const LONGEST = 3000; // characters of one value: servers refuse an address of about 8,000
  const OMITTED = ".omitted"; // after a name whose value was too long. It gives the value's length

  const forms = [...document.querySelectorAll("form.opsbook-panel")];
  const isLive = (form) => form.dataset.live === "true";
  const shareable = (form) => [...form.elements].filter(({ name, dataset }) => name && dataset.kind !== "code");
  const startOf = (control) => (control.options ? control.querySelector("[selected]")?.value : control.defaultValue);
  const tooLong = (control) => new URLSearchParams({ "": control.value }).toString().length > LONGEST;
  const writtenHere = new Set(history.state?.writtenHere ? [location.search] : []); // queries that no one sent us
  let changed = [];

  // Storage may be full or forbidden. With no value this reads, and null removes.
  function kept(storage, name, value) {
    const key = `opsbook ${location.pathname} ${name}`;
    try {
      if (value === undefined) return window[storage].getItem(key);
      value === null ? window[storage].removeItem(key) : window[storage].setItem(key, value);
      return value;
    } catch {
      return null;
    }
  }

  function ownerOf(names) {
    const score = (form) => shareable(form).filter(({ name }) => names.includes(name)).length;
    const best = [...forms.filter(isLive), ...forms].reduce((a, b) => (score(b) > score(a) ? b : a));
    return score(best) ? best : undefined;
  }

  function linkedValue(control) {
    // "latest" will mean another revision one day, and a link should not.
    if (control.name !== "revision" || control.value !== "latest") return control.value;
    return control.dataset.latest ?? control.value;
  }

  // Returns the names that the link could not hold.
  function write(last) {
    changed = [last, ...changed.filter((form) => form !== last)];
    const query = new URLSearchParams();
    const omitted = [];
    for (const form of changed) {
      const prefix = form === last ? "" : `${form.dataset.panel}.`;
      for (const control of shareable(form)) {
        const usual = control.value === control.dataset.default;
        if (!tooLong(control)) {
          if ("always" in control.dataset || !usual) query.set(prefix + control.name, linkedValue(control));
        } else if (!usual) {
          query.set(prefix + control.name + OMITTED, control.value.length);
          kept("sessionStorage", control.id, control.value);
          if (form === last) omitted.push(control.name);
        }
      }
    }
    if (ownerOf([...query.keys()]) !== last) query.set("panel", last.dataset.panel);
    history.replaceState({ writtenHere: true }, "", `?${query.toString().replaceAll("%2C", ",")}`);
    writtenHere.add(location.search);
    return omitted;
  }

  // Gives a control its value in the link. Returns a sentence if that cannot be done.
  function restore(control, query, name) {
    let value = query.get(name) ?? control.dataset.default;
    let trouble;
    if (query.has(name + OMITTED)) {
      const own = kept("sessionStorage", control.id);
      if (String(own?.length) === query.get(name + OMITTED)) value = own;
      else trouble = `The link's ${control.name} was too long for it to hold, so this is the sample. Ask the sender for theirs.`;
    }
    if (control.options && ![...control.options].some((option) => option.value === value)) {
      if (isLive(control.form)) control.add(new Option(value, value)); // another spelling, or a mistake: Python will say which
      else {
        trouble = `This page has no figure for the link's ${control.name}, ${value}.`;
        value = control.dataset.default;
      }
    }
    control.value = value;
    return trouble;
  }

  // A misspelt name, or one that the panel no longer has, must not pass in silence.
  function unknownNames(form, query, prefix) {
    const known = ["panel", "highlight", ...shareable(form).flatMap(({ name }) => [name, name + OMITTED])];
    const names = [...new Set(query.keys())].filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
    const isAnotherPanels = (name) => forms.some(({ dataset }) => name.startsWith(`${dataset.panel}.`));
    return names.filter((name) => !known.includes(name) && !isAnotherPanels(name));
  }

  // Makes every panel agree with the address. Returns the panel that the link is to, what each could not restore, and
  // the panels whose code or list the link's sender had, and we have not.
  function read() {
    const query = new URLSearchParams(location.search);
    const owner = forms.find((form) => form.dataset.panel === query.get("panel")) ?? ownerOf([...query.keys()]);
    const troubles = new Map();
    const lackingText = new Set();
    changed = [];
    for (const form of forms) {
      const prefix = form === owner ? "" : `${form.dataset.panel}.`;
      const linked = form === owner || [...query.keys()].some((name) => name.startsWith(prefix));
      if (!linked) {
        shareable(form).forEach((control) => (control.value = startOf(control)));
        continue;
      }
      const sentences = shareable(form).map((control) => restore(control, query, prefix + control.name)).filter(Boolean);
      const unknown = unknownNames(form, query, prefix);
      if (unknown.length) sentences.push(`This panel cannot take the link's ${unknown.join(", ")}, and answers only for the values above.`);
      const box = form.querySelector("[data-kind=code]");
      if (box && !history.state?.writtenHere && !writtenHere.has(location.search)) {
        const whose = box.value === box.defaultValue ? "the sample" : "your own, from this browser";
        sentences.push(`A link never holds its sender's ${box.name}. What is above is ${whose}.`);
        lackingText.add(form);
      }
      troubles.set(form, sentences);
      changed.push(form);
    }
    return { owner, troubles, lackingText };
  }

  return { forms, isLive, startOf, kept, read, write };
})();
