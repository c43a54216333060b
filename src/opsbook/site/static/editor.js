// A box for a reader's own work, which stays in the browser's storage. If it is for code, Tab indents.
function opsbookEditor(box) {
  const INDENT = "    ";
  const indents = box.name === "code";
  const footer = Object.assign(document.createElement("div"), { className: "opsbook-keys" });
  const words = Object.assign(document.createElement("span"), { id: `${box.id}-keys` });
  const reset = Object.assign(document.createElement("button"), { type: "button", textContent: "Reset to the sample" });
  footer.append(words, reset);
  box.after(footer);
  box.setAttribute("aria-describedby", words.id);

  function describe(stored) {
    reset.hidden = box.value === box.defaultValue;
    const where = stored ? `Your ${box.name} is kept in this browser, never in a link.` : `This browser cannot keep your ${box.name}.`;
    words.textContent = `${reset.hidden ? "" : where} ${indents ? "Tab indents; press Esc, then Tab, to leave." : ""}`;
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
    if (indents && event.key === "Tab" && !leaving && !event.ctrlKey && !event.altKey && !event.metaKey) {
      event.preventDefault();
      shift(event.shiftKey);
    }
    if (event.key !== "Shift") leaving = event.key === "Escape";
  });
  box.addEventListener("input", () => {
    describe(opsbookLinks.kept("localStorage", box, box.value === box.defaultValue ? null : box.value) !== null);
  });
  reset.addEventListener("click", () => {
    box.select();
    type(box.defaultValue);
  });
  box.value = opsbookLinks.kept("localStorage", box) ?? box.defaultValue;
  describe(true);
}
