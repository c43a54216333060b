// What a reader wrote in a box, kept in the browser. Each tab remembers its own text, and the browser keeps the text
// of every tab, so that no tab overwrites another's.
class OpsbookDrafts {
  #box;
  #mine; // this tab's text, or null while it shows the sample

  constructor(box) {
    this.#box = box;
    const ofThisTab = opsbookLinks.kept("sessionStorage", box.id);
    this.#mine = ofThisTab === null ? (this.#all()[0] ?? null) : JSON.parse(ofThisTab);
    if (this.#mine !== null) this.choose(this.#mine);
  }

  get text() {
    return this.#mine ?? this.#box.defaultValue;
  }

  get others() {
    return this.#all().filter((text) => text !== this.#mine);
  }

  // False if storage is full or forbidden.
  get isKept() {
    return !this.#mine?.trim() || this.#all().includes(this.#mine);
  }

  // The reader has changed this tab's text.
  edit(text) {
    const others = this.others.filter((other) => other !== text);
    this.#remember(text === this.#box.defaultValue ? null : text);
    const [newest, ...older] = this.#mine?.trim() ? [text, ...others] : others;
    // The older ones first: if they do not fit, nothing is overwritten.
    if (this.#keepOlder(older)) opsbookLinks.kept("localStorage", this.#box.id, newest ?? null);
  }

  // This tab turns to another text. The one that it had stays in the browser.
  choose(text) {
    this.#remember(text);
    this.keep();
  }

  // Another tab that began with the same text may since have edited it away.
  keep() {
    if (!this.isKept) this.#keepOlder([...this.#older(), this.#mine]);
  }

  #remember(text) {
    this.#mine = text;
    opsbookLinks.kept("sessionStorage", this.#box.id, null); // so that a failure cannot leave an older text
    opsbookLinks.kept("sessionStorage", this.#box.id, JSON.stringify(text));
  }

  // The newest first. It is plain text under the box's own key, as every release has stored it.
  #all() {
    const newest = opsbookLinks.kept("localStorage", this.#box.id);
    return [...new Set([newest, ...this.#older()])].filter((text) => text !== null);
  }

  #older() {
    return JSON.parse(opsbookLinks.kept("localStorage", `${this.#box.id} older`) ?? "[]");
  }

  #keepOlder(texts) {
    const json = texts.length ? JSON.stringify(texts) : null;
    return opsbookLinks.kept("localStorage", `${this.#box.id} older`, json) === json;
  }
}
