// Search by the text of each section, and show a hit where it is. sections.py writes the index.
(() => {
  const UNREAD =
    "script, style, textarea, select, datalist, svg, button, .headerlink, .math, .toctree-wrapper, .opsbook-status, .opsbook-lines, .collapsed, .expanded";
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  const patternsOf = (query) => opsbookTerms(query).map(({ loose }) => loose);

  // A term may span several nodes, as in coloured code.
  function highlight(root, patterns) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const pieces = [];
    let text = "";
    let block;
    for (let node; (node = walker.nextNode()); ) {
      if (node.parentElement.closest(UNREAD)) continue;
      const own = node.parentElement.closest(":not(a, b, code, em, i, span, strong, sub, sup)");
      if (own !== block) text += " ";
      pieces.push({ node, start: text.length, end: text.length + node.length });
      text += node.data;
      block = own;
    }
    const matches = [...text.matchAll(new RegExp(patterns.join("|"), "gi"))];
    for (const { index, 0: found } of matches.reverse()) {
      for (const { node, start } of pieces.filter(({ start, end }) => start < index + found.length && index < end)) {
        const range = new Range();
        range.setStart(node, Math.max(index - start, 0));
        range.setEnd(node, Math.min(index + found.length - start, node.length));
        range.surroundContents(make("span", { className: "highlighted" }));
      }
    }
  }

  function item(section, query, patterns) {
    const { page, anchor, chapter, title, text } = section;
    const at = Math.max(0, text.search(new RegExp(patterns.join("|"), "i")) - 80);
    const excerpt = `${at ? "…" : ""}${text.slice(at, at + 240)}${text.length > at + 240 ? "…" : ""}`;
    const href = `${page}?${new URLSearchParams({ highlight: query })}#${anchor}`;
    const entry = make("li");
    entry.append(make("a", { href, textContent: title === chapter ? title : `${chapter} › ${title}` }));
    entry.append(make("p", { className: "context", textContent: excerpt }));
    highlight(entry, patterns);
    return entry;
  }

  // Zero unless the section, or its chapter's title, has every term. A title counts most, and a page's own title twice.
  function scoreOf({ chapter, title, text }, terms) {
    const count = (within, pattern) => within.match(new RegExp(pattern, "gi"))?.length ?? 0;
    const titleWeight = title === chapter ? 16 : 8;
    const weigh = (pattern) => titleWeight * count(title, pattern) + Math.log1p(count(text, pattern));
    let score = 0;
    for (const { loose, exact } of terms) {
      if (!weigh(loose) && !count(chapter, loose)) return 0;
      if (weigh(loose)) score += weigh(loose) + weigh(exact) / 2 + count(chapter, loose);
    }
    return score;
  }

  function showResults(query) {
    document.querySelectorAll("input[name=q]").forEach((input) => (input.value = query));
    const patterns = patternsOf(query);
    if (!patterns.length) return document.querySelector("article input[name=q]").focus();
    const terms = opsbookTerms(query);
    const scored = opsbookSections.map((section) => ({ section, score: scoreOf(section, terms) }));
    const hits = scored.filter(({ score }) => score).sort((a, b) => b.score - a.score);
    document.querySelector("ul.search").append(...hits.map(({ section }) => item(section, query, patterns)));
    document.querySelector(".search-summary").textContent = hits.length
      ? `Search finished: found in ${hits.length} section${hits.length > 1 ? "s" : ""}.`
      : "Search finished: no section holds every word.";
  }

  function showHit(query) {
    const article = document.querySelector("article");
    const patterns = patternsOf(query);
    if (!article || !patterns.length) return;
    highlight(article, patterns);
    const anchor = document.getElementById(decodeURIComponent(location.hash.slice(1))) ?? article;
    const section = anchor.matches("dt") ? anchor.parentElement : anchor;
    const follows = (mark) => anchor.compareDocumentPosition(mark) & Node.DOCUMENT_POSITION_FOLLOWING;
    const marks = [...article.querySelectorAll(".highlighted")].filter(follows);
    const own = marks.filter((mark) => section.contains(mark) && mark.closest("section") === anchor.closest("section"));
    for (const mark of own.length ? own : marks.slice(0, 1)) {
      for (let fold = mark.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
      mark.closest(".toggle-hidden")?.querySelector(".toggle-button")?.click();
    }
    if (marks.length) opsbookReading.arriveAt(marks[0], "center");
  }

  const query = new URLSearchParams(location.search);
  if (document.querySelector("#search-results ul.search")) showResults(query.get("q") ?? "");
  else if (query.has("highlight")) {
    // After the theme's scripts have made their drop-downs.
    addEventListener("DOMContentLoaded", () => showHit(query.get("highlight")));
    const rest = location.search.slice(1).split("&").filter((part) => !part.startsWith("highlight=")).join("&");
    history.replaceState(history.state, "", `${location.pathname}${rest && "?"}${rest}${location.hash}`);
  }
})();
