/** Finds rows that repeat earlier ones, as where two dumps overlap, keeping 8 bytes of each. */
export class Repeats {
  readonly #hashes: number[] = [];

  add(key: string): void {
    // Two FNV-style hashes make 53 bits: a false match among a million rows has a chance of 1 in 18,000.
    let [low, high] = [0x811c9dc5, 0x9e3779b9];
    for (let at = 0; at < key.length; at++) {
      low = Math.imul(low ^ key.charCodeAt(at), 0x01000193);
      high = Math.imul(high ^ (high >>> 15) ^ key.charCodeAt(at), 0x5bd1e995);
    }
    this.#hashes.push((high >>> 11) * 2 ** 32 + (low >>> 0));
  }

  /** The positions, in the order of `add`, of every key but the first of its kind. */
  positions(): Set<number> {
    const sorted = Float64Array.from(this.#hashes).sort();
    const repeated = new Set<number>();
    for (let at = 1; at < sorted.length; at++) if (sorted[at] === sorted[at - 1]) repeated.add(sorted[at] as number);
    const [seen, positions] = [new Set<number>(), new Set<number>()];
    this.#hashes.forEach((hash, at) => {
      if (seen.has(hash)) positions.add(at);
      else if (repeated.has(hash)) seen.add(hash);
    });
    return positions;
  }
}
