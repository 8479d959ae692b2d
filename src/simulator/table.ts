import { CsvError, parse } from "csv-parse/sync";
import { quote } from "../model/refusal.ts";
import { nearest } from "../model/spelling.ts";
import { BadFile, readInputFile } from "./input-file.ts";
import { TableRow } from "./table-row.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** A title or comments may come first. */
const LAST_HEADER_LINE = 50;
const LONGEST_RECORD = 65_536;
const MOST_COLUMNS_LISTED = 12;
const TOTAL_LABEL = /^(?:grand |sub)?totals?:?$/i;

export interface TableLayout<Column extends string> {
  /** What the rows are, in the plural. */
  readonly noun: string;
  /** In lower case, with underscores between words. */
  readonly required: readonly Column[];
  readonly optional: readonly Column[];
  readonly mostRows: number;
}

export interface Table<Item> {
  readonly rows: readonly Item[];
  readonly warnings: readonly string[];
}

interface InputFile {
  readonly file: string;
  readonly text: string;
}

export function readWholeFile(path: string): Promise<InputFile> {
  return readInputFile(path, { mostBytes: 128 * 2 ** 20 }, async ({ file, eachLine }) => {
    const pieces: string[] = [];
    await eachLine((text) => (text === "" && pieces.length > 1e6 ? 0 : pieces.push(text)));
    return { file, text: pieces.join("\n") };
  });
}

interface Header {
  readonly line: number;
  readonly delimiter: string;
  readonly titles: readonly string[];
}

function columnOf(title: string): string {
  return title
    .toLowerCase()
    .replace(/^[\s#]+/, "")
    .trim()
    .replace(/[\s-]+/g, "_");
}

function titlesIn(line: string, delimiter: string): string[] {
  try {
    return parse(line.slice(0, LONGEST_RECORD), { delimiter, trim: true, relax_quotes: true })[0] ?? [];
  } catch {
    // Then this is not the header, or not its delimiter.
    return [];
  }
}

/** The line and delimiter that give the most known columns. */
function findHeader(text: string, known: readonly string[]): Header | undefined {
  let [best, most] = [undefined as Header | undefined, 0];
  for (const [at, line] of text.split("\n", LAST_HEADER_LINE).entries()) {
    for (const delimiter of DELIMITERS) {
      const titles = titlesIn(line, delimiter);
      const matches = titles.filter((title) => known.includes(columnOf(title))).length;
      if (matches > most) [best, most] = [{ line: at + 1, delimiter, titles }, matches];
    }
  }
  return best;
}

/** Where each known column is, and a warning of the others. */
function matchColumns<Column extends string>(
  place: string,
  titles: readonly string[],
  { noun, required, optional }: TableLayout<Column>,
): { positions: Map<Column, number>; warnings: string[] } {
  const known = [...required, ...optional];
  const positions = new Map<Column, number>();
  const ignored: string[] = [];
  for (const [at, title] of titles.entries()) {
    const column = known.find((name) => name === columnOf(title));
    if (column && positions.has(column)) throw new BadFile(place, `${column}: two columns have this name; remove one`);
    if (column) positions.set(column, at);
    else if (title !== "") ignored.push(title);
  }
  const missing = required.find((column) => !positions.has(column));
  if (missing) {
    const likely = nearest(missing, ignored);
    const mend = likely
      ? `if ${quote(likely)} holds it, rename that`
      : `a list of ${noun} needs ${required.join(", ")}`;
    throw new BadFile(place, `${missing}: there is no such column; ${mend}`);
  }
  const absent = optional.filter((column) => !positions.has(column));
  const listed = ignored.slice(0, MOST_COLUMNS_LISTED).map((title) => {
    const likely = nearest(columnOf(title), absent);
    return likely ? `${quote(title)} (did you mean ${quote(likely)}?)` : quote(title);
  });
  if (ignored.length > listed.length) listed.push(`and ${ignored.length - listed.length} more`);
  return { positions, warnings: listed.length > 0 ? [`${place}: ignored columns: ${listed.join(", ")}`] : [] };
}

/** Calls `visit` with each record from the header on, and the line on which it starts. */
function eachRecord({ file, text }: InputFile, header: Header, visit: (cells: string[], line: number) => void): void {
  // Cut, not skipped by the parser, so that a stray quote in a title does no harm.
  const above = text.split("\n", header.line - 1).reduce((length, line) => length + line.length + 1, 0);
  let line = header.line;
  try {
    parse(text.slice(above), {
      delimiter: header.delimiter,
      record_delimiter: "\n",
      max_record_size: LONGEST_RECORD,
      relax_column_count: true,
      relax_quotes: true,
      trim: true,
      on_record: (cells, { lines }): undefined => {
        visit(cells, line);
        line = header.line + lines;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const title = header.titles[Number(error.index)];
    const fault =
      error.code === "CSV_MAX_RECORD_SIZE"
        ? `the row is over the limit of ${LONGEST_RECORD} characters; look for a quote that is never closed`
        : 'a quote is not closed at the end of its cell; close it, and write a quote inside a cell as ""';
    throw new BadFile(`${file}:${line}`, title ? `${columnOf(title)}: ${fault}` : fault);
  }
}

/** Reads a table with a header, as a spreadsheet or a script saves it, and makes an item of each row. */
export function readTable<Column extends string, Item>(
  input: InputFile,
  layout: TableLayout<Column>,
  itemOf: (row: TableRow<Column>) => Item,
): Table<Item> {
  const { file, text } = input;
  const { noun, required, optional, mostRows } = layout;
  const known = [...required, ...optional];
  const header = findHeader(text, known);
  if (!header) {
    const fault = text.trim() === "" ? "is empty" : "has no header";
    throw new BadFile(`${file}:1`, `${fault}; a list of ${noun} starts with a line such as ${known.join(",")}`);
  }
  const { titles } = header;
  const { positions, warnings } = matchColumns(`${file}:${header.line}`, titles, layout);
  const places = [...positions];
  const rows: Item[] = [];
  eachRecord(input, header, (cells, line) => {
    const width = cells.findLastIndex((cell) => cell !== "") + 1;
    const isComment = cells[0]?.startsWith("#") && cells.length < titles.length;
    if (width === 0 || isComment || places.every(([column, at]) => columnOf(cells[at] ?? "") === column)) return;
    if (width > titles.length) {
      const mend = `put quotes around a value that holds ${quote(header.delimiter)}`;
      throw new BadFile(`${file}:${line}`, `has ${width} cells, but the header has ${titles.length}; ${mend}`);
    }
    if (TOTAL_LABEL.test(cells[0] ?? "")) {
      throw new BadFile(`${file}:${line}`, `looks like a total; remove it, or rename it if it is one of the ${noun}`);
    }
    if (rows.length === mostRows) {
      throw new BadFile(`${file}:${line}`, `is over the limit of ${mostRows} ${noun}; use a sample of them`);
    }
    rows.push(itemOf(new TableRow(file, line, cells, positions)));
  });
  if (rows.length === 0) throw new BadFile(`${file}:${header.line}`, `has a header but no ${noun}; add a row for each`);
  return { rows, warnings };
}
