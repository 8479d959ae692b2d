import { plainNumber } from "../tables/table-row.ts";

/** Schedulers count memory in powers of 1024, however they spell the unit. */
export const SIZE_UNITS: ReadonlyMap<string, number> = new Map([
  ["b", 1],
  ["bytes", 1],
  ...[..."kmgtp"].flatMap((prefix, at) =>
    ["", "b", "i", "ib"].map((suffix) => [prefix + suffix, 1024 ** (at + 1)] as const),
  ),
]);

const SIZE = /^([\d.,]+) ?([a-z]+)$/i;

/** Undefined unless the text has a unit. */
export function bytesOf(text: string): number | undefined {
  const [, amount = "", unit = ""] = SIZE.exec(text) ?? [];
  const bytes = plainNumber(amount) * (SIZE_UNITS.get(unit.toLowerCase()) ?? Number.NaN);
  return Number.isNaN(bytes) ? undefined : bytes;
}
