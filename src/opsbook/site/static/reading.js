// Reading on a small screen and on paper, and arriving at the right place.
const opsbookReading = (() => {
  const root = document.documentElement;

  // Formulas and images move things until they have loaded. After Back, the browser knows better where the reader was.
  async function arriveAt(element, block) {
    if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") return;
    let moved = false;
    for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => (moved = true), { once: true });
    const scroll = () => moved || element.scrollIntoView({ behavior: "instant", block });
    if (document.readyState !== "complete") await new Promise((resolve) => addEventListener("load", resolve));
    scroll();
    await window.MathJax?.startup?.promise;
    requestAnimationFrame(scroll);
  }

  // On a phone, sentences are unreadable in a narrow column. The style sheet gives each a line of its own, under its row.
  function markSentences(table) {
    const [headings, ...rows] = [...table.rows].map((row) => [...row.cells]);
    if (headings.length < 3 || rows.some((cells) => cells.length !== headings.length)) return;
    const isSentence = ({ textContent }) => textContent.length > 28 && textContent.trim().split(/\s+/).length > 4;
    const wordy = [...headings.keys()].filter((column) => column > 0 && rows.some((cells) => isSentence(cells[column])));
    if (!wordy.length) return;
    table.classList.add("opsbook-stacked");
    table.style.setProperty("--columns", headings.length - wordy.length);
    for (const column of wordy) {
      for (const cells of [headings, ...rows]) cells[column].dataset.heading = headings[column].textContent.trim();
    }
  }
  document.querySelectorAll("article table:not(.opsbook-result table)").forEach(markSentences);

  // A table that is too wide names the columns that are out of sight.
  function hintFor(box) {
    if (box.scrollWidth <= box.clientWidth + 2) return "";
    const edge = box.getBoundingClientRect().right + 2;
    const beyond = (cell) => cell.getBoundingClientRect().right + box.scrollLeft > edge;
    const names = [...box.querySelector("tr").cells].filter(beyond).map((cell) => cell.textContent.trim());
    const listed = names.length > 4 ? `${names.slice(0, 2).join(", ")}, … ${names.at(-1)}` : names.join(", ");
    return `Scroll sideways for ${listed || "more"} →`;
  }

  // All are measured before any is changed, so that the page is laid out once.
  function showHints(boxes) {
    for (const [box, textContent] of boxes.map((box) => [box, hintFor(box)])) {
      if (box.previousElementSibling?.matches(".opsbook-more")) box.previousElementSibling.remove();
      if (textContent) box.before(Object.assign(document.createElement("div"), { className: "opsbook-more", textContent }));
    }
  }

  // It also reports a table when its drop-down opens. The next frame is outside the observer's own loop.
  const widths = new ResizeObserver((entries) => requestAnimationFrame(() => showHints(entries.map(({ target }) => target))));
  const watchTables = (within) => within.querySelectorAll("div:has(> table)").forEach((box) => widths.observe(box));
  document.querySelectorAll("article").forEach(watchTables);

  // The theme leaves its drawers open after a link within the page. Older themes use a checkbox for a drawer.
  document.addEventListener("click", ({ target }) => {
    if (!target.closest(":is(.bd-sidebar-primary, .bd-sidebar-secondary) a[href]")) return;
    target.closest("dialog")?.close();
    document.querySelectorAll("input.sidebar-toggle").forEach((box) => (box.checked = false));
  });

  // Paper is white, and an answer on it cannot be clicked open. A browser may report one printing twice.
  let onScreen;
  function printing(starts) {
    if (starts) {
      onScreen ??= { theme: root.dataset.theme, closed: document.querySelectorAll("details.answer:not([open])") };
      root.dataset.theme = "light";
      onScreen.closed.forEach((answer) => (answer.open = true));
    } else if (onScreen) {
      root.dataset.theme = onScreen.theme;
      onScreen.closed.forEach((answer) => (answer.open = false));
      onScreen = undefined;
    }
  }
  addEventListener("beforeprint", () => printing(true));
  addEventListener("afterprint", () => printing(false));
  matchMedia("print").addEventListener("change", ({ matches }) => printing(matches));

  return { arriveAt, watchTables };
})();
