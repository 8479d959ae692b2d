import { quote } from "../model/refusal.ts";
import { BadFile } from "./input-file.ts";

/** What data tools write in a cell that has no value. */
const NO_VALUE = /^(?:-|n\/?a|nan|null|none|\\N)$/i;
/** A mark before three digits may separate thousands or decimals, so it matches neither of these. */
const PLAIN_NUMBER = /^[+-]?\d+(?:[.,](?:\d{1,2}|\d{4,}))?$/;
const SCIENTIFIC_NUMBER = /^\d(?:[.,]\d+)?e\+?\d+$/i;
const SPACE_BETWEEN_THOUSANDS = /(?<=\d)[\s'’](?=\d{3}(?!\d))/g;

/** One record of a table. Whatever it refuses, it names the file, line and column. */
export class TableRow<Column extends string> {
  readonly line: number;
  readonly #file: string;
  readonly #cells: readonly string[];
  readonly #positions: ReadonlyMap<Column, number>;

  constructor(file: string, line: number, cells: readonly string[], positions: ReadonlyMap<Column, number>) {
    this.line = line;
    this.#file = file;
    this.#cells = cells;
    this.#positions = positions;
  }

  refusal(column: Column, message: string): BadFile {
    return new BadFile(`${this.#file}:${this.line}`, `${column}: ${message}`);
  }

  /** Undefined if the cell has no value, or the table no such column. */
  text(column: Column): string | undefined {
    const text = this.#cells[this.#positions.get(column) ?? -1]?.trim();
    return text && !NO_VALUE.test(text) ? text : undefined;
  }

  /** `fallback` stands for a missing value, which is otherwise refused. */
  wholeNumber(column: Column, least: number, most: number, fallback?: number): number {
    const text = this.text(column);
    if (text === undefined) {
      if (fallback === undefined) throw this.refusal(column, "has no value; write a whole number");
      return fallback;
    }
    const digits = text.replace(SPACE_BETWEEN_THOUSANDS, "");
    const isNumber = PLAIN_NUMBER.test(digits) || SCIENTIFIC_NUMBER.test(digits);
    const number = isNumber ? Number(digits.replace(",", ".")) : Number.NaN;
    if (!Number.isInteger(number)) {
      throw this.refusal(column, `${quote(text)} is not a whole number; write digits alone, with no unit or separator`);
    }
    if (number < least || number > most) {
      throw this.refusal(column, `${quote(text)} is out of range; write a number from ${least} to ${most}`);
    }
    return number;
  }
}
