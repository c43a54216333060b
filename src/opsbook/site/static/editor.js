// A box for a reader's own work, which stays in the browser's storage. If it is for code, it has line numbers, and Tab
// indents.
function opsbookEditor(box) {
  const INDENT = "    ";
  const isCode = box.name === "code";
  const drafts = new OpsbookDrafts(box);
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const footer = make("div", { className: "opsbook-keys" });
  const words = make("span", { id: `${box.id}-keys` });
  const others = make("select", { ariaLabel: "Open what another tab kept" });
  const reset = make("button", { type: "button", textContent: "Reset to the sample" });
  const numbers = make("div", { className: "opsbook-lines", ariaHidden: "true" });
  footer.append(words, others, reset);
  box.after(footer);
  box.setAttribute("aria-describedby", words.id);
  if (isCode) {
    const frame = make("div", { className: "opsbook-code" });
    box.before(frame);
    frame.append(numbers, box);
  }

  // A text is known by its first line that the box does not have.
  function optionFor(text) {
    const here = new Set(box.value.split("\n"));
    const lines = text.trim().split("\n");
    const telling = lines.find((line) => line.trim() && !here.has(line)) ?? lines[0];
    return new Option(`${telling.trim().slice(0, 50)} …`, text);
  }

  function describe() {
    reset.hidden = box.value === box.defaultValue;
    const where = drafts.isKept ? `Your ${box.name} is kept in this browser, never in a link.` : `This browser cannot keep your ${box.name}.`;
    words.textContent = `${reset.hidden ? "" : where} ${isCode ? "Tab indents; press Esc, then Tab, to leave." : ""}`;
    others.replaceChildren(new Option(`Open another tab's ${box.name}…`, ""), ...drafts.others.map(optionFor));
    others.hidden = others.length === 1;
    if (isCode) numbers.textContent = box.value.split("\n").map((line, index) => index + 1).join("\n");
    numbers.scrollTop = box.scrollTop;
  }

  // Unlike setting the value, this can be undone.
  function type(text) {
    box.focus();
    if (document.execCommand(text ? "insertText" : "delete", false, text)) return;
    box.setRangeText(text, box.selectionStart, box.selectionEnd, "end");
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function shift(outward) {
    const { selectionStart: from, selectionEnd: to, value } = box;
    if (from === to && !outward) return type(INDENT);
    const start = value.slice(0, from).lastIndexOf("\n") + 1;
    const end = `${value}\n`.indexOf("\n", Math.max(from, to - 1));
    const lines = value.slice(start, end);
    const shifted = outward ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^/gm, INDENT);
    if (shifted === lines) return;
    box.setSelectionRange(start, end);
    type(shifted);
    const caret = Math.max(start, from + shifted.length - lines.length);
    from === to ? box.setSelectionRange(caret, caret) : box.setSelectionRange(start, start + shifted.length);
  }

  let leaving = false;
  box.addEventListener("keydown", (event) => {
    if (isCode && event.key === "Tab" && !leaving && !event.ctrlKey && !event.altKey && !event.metaKey) {
      event.preventDefault();
      shift(event.shiftKey);
    }
    if (event.key !== "Shift") leaving = event.key === "Escape";
  });
  box.addEventListener("scroll", () => (numbers.scrollTop = box.scrollTop));
  box.addEventListener("input", () => {
    drafts.edit(box.value);
    describe();
  });
  reset.addEventListener("click", () => {
    box.select();
    type(box.defaultValue);
  });
  others.addEventListener("change", () => {
    drafts.choose(others.value);
    box.value = drafts.text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });
  for (const change of ["storage", "pageshow"]) {
    addEventListener(change, () => {
      drafts.keep();
      describe();
    });
  }
  box.value = drafts.text;
  describe();
}
