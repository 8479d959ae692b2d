const LONGEST_STEM = 240;
const VALID = /^[\w.@-]{1,255}$/;

/** A share identifier for each name that is not one. No two names end up the same. */
export function renamedShares(names: ReadonlySet<string>): Map<string, string> {
  const taken = new Set(names);
  const lastSuffixes = new Map<string, number>();
  const renamed = new Map<string, string>();
  for (const name of [...names].filter((name) => !VALID.test(name)).sort()) {
    const unaccented = name.normalize("NFKD").replace(/\p{Mark}/gu, "");
    const stem = unaccented.replace(/[^\w.@-]+/g, "_").slice(0, LONGEST_STEM) || "_";
    let [share, suffix] = [stem, lastSuffixes.get(stem) ?? 1];
    while (taken.has(share)) share = `${stem}-${++suffix}`;
    lastSuffixes.set(stem, suffix);
    taken.add(share);
    renamed.set(name, share);
  }
  return renamed;
}
