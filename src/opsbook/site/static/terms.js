// What each word of a search stands for, as a regular expression that ignores case.
const opsbookTerms = (() => {
  const SMALL_WORDS = /^(an?|and|are|by|does|for|how|in|is|of|on|or|the|to|what|why|x|×)$/i;
  const SAME = [
    ["cli", "command-line"],
    ["ub", "unified-buffer"],
    ["gm", "global-memory"],
    ["fp16", "float16"],
    ["bf16", "bfloat16"],
    ["fp32", "float32"],
  ];
  // British and American endings, each with what it may be in the text.
  const ENDINGS = [
    [/^(.{3,}[iy])[sz](?:ations?|ers?|ing|ed|es|e)$/, "[sz](?:ations?|ers?|ing|ed|es|e)"],
    [/^(.{3,})ou?rs?$/, "ou?rs?"],
    [/^(.{3,}el)l?(?:ing|ed)$/, "l?(?:ing|ed|s)?"],
    [/^(licen|defen)[cs]es?$/, "[cs]es?"],
    [/^(cent|met)(?:re|er)s?$/, "(?:re|er)s?"],
    [/^(.{4,}?)(?:ing|ed|es|s)$/, "(?:ing|ed|es|s|e)?"],
  ];
  const JOINT = "[-_ ]?";
  const SHORT = 3; // letters of a word that is too often part of another
  const LONG = 8; // letters of a word that may be two in the text

  const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const number = (digits) => [...digits].join(",?");

  // Whole, with or without separators. A shape matches however it is written.
  function numbers(term) {
    const shape = (text) => text.split(/[,x×*]/).map(number).join("\\s*(?:[,x×*]|by)\\s*");
    const readings = [shape(term), shape(term.replace(/,(?=\d{3}(?!\d))/g, ""))]; // a comma may separate thousands
    return `(?<!\\d)(?:${readings.join("|")})(?!\\d)`;
  }

  // With any ending, inside another word, and joined to the next by a hyphen, an underscore, a space or nothing.
  function word(term) {
    if (term.length <= SHORT) return `(?<![a-z])${term}s?(?![a-z])`;
    const [rule, ending] = ENDINGS.find(([rule]) => rule.test(term)) ?? [/^(.*)$/, ""];
    const parts = term.match(rule)[1].split(/[-_]/);
    return parts.map((part) => (term.length >= LONG ? [...part].join(JOINT) : part)).join(JOINT) + ending;
  }

  function pattern(term) {
    if (/^\d+([,x×*]\d+)*$/.test(term)) return numbers(term);
    if (!/^[a-z][a-z\d]*([-_][a-z\d]+)*$/.test(term)) return literal(term);
    const names = SAME.find((names) => names.includes(term)) ?? [term];
    // float16 is not bfloat16.
    return names.length > 1 ? `(?<![a-z])(?:${names.map(word).join("|")})` : word(term);
  }

  // Each term's pattern, and a pattern for the term just as it was typed.
  return (query) => {
    const words = query.normalize("NFKC").toLowerCase().split(/\s+/);
    const terms = words.map((word) => word.replace(/^["'`“”‘([#]+|["'`“”’()\],.:;?。]+$/g, "")).filter(Boolean);
    const telling = terms.filter((term) => !SMALL_WORDS.test(term));
    return (telling.length ? telling : terms).map((term) => ({ loose: pattern(term), exact: `(?<![a-z])${literal(term)}(?![a-z])` }));
  };
})();
