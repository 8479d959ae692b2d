import { quote, Refusal } from "../../../model/refusal.ts";

const TERM = /([?-]?)(?:"((?:[^"\\]|\\.)*)"|([^\s"]+))(?:\s+|$)/sy;
const UNSUPPORTED = new Map([
  ["{", "JSON patterns"],
  ["[", "space-delimited patterns"],
  ["%", "regular expressions"],
]);

interface Term {
  /** `?` for one of several that will do, `-` for one that must be absent. */
  readonly sign: string;
  readonly text: string;
}

function refuse(message: string): Refusal {
  return Refusal.invalid(["filterPattern"], message);
}

function termsOf(pattern: string): Term[] {
  const terms: Term[] = [];
  for (let at = 0; at < pattern.length; at = TERM.lastIndex) {
    TERM.lastIndex = at;
    const match = TERM.exec(pattern);
    if (!match) throw refuse(`a quotation mark is unclosed or inside a term, in ${quote(pattern.slice(at))}`);
    const [, sign = "", phrase = "", word] = match;
    const syntax = UNSUPPORTED.get(word?.[0] ?? "");
    if (syntax) throw refuse(`${syntax} are not supported; to find such text as it is, put it in double quotes`);
    terms.push({ sign, text: word ?? phrase.replace(/\\(["\\])/g, "$1") });
  }
  return terms;
}

/** CloudWatch's patterns for unstructured text. A term matches anywhere in a message, and case matters. */
export function compileFilterPattern(pattern: string): (message: string) => boolean {
  // AWS's console writes `" "` for everything.
  const terms = pattern.trim() === '" "' ? [] : termsOf(pattern.trim());
  const alternatives = terms.filter(({ sign }) => sign === "?");
  if (alternatives.length === 0) {
    return (message) => terms.every(({ sign, text }) => message.includes(text) !== (sign === "-"));
  }
  if (alternatives.length < terms.length) throw refuse("terms with ? cannot be combined with other terms");
  return (message) => alternatives.some(({ text }) => message.includes(text));
}
