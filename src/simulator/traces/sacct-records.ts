// `sacct --parsable` quotes nothing, so a job's name or submit line may hold bars and line breaks.
import type { InputFile } from "../tables/input-file.ts";
import { type Header, LONGEST_RECORD } from "../tables/table-header.ts";
import type { RecordVisitor } from "../tables/table-records.ts";
import { type JobColumns, nameOf, type Role, roleOf } from "./job-columns.ts";

const FREE_TEXT = new Set(
  "jobname constraints comment admincomment systemcomment submitline workdir container extra stdin stdout stderr".split(
    " ",
  ),
);
const MULTI_LINE = /submitline|comment/;
const MOST_STRAY_BARS = 1000;
const TIME = /^(?:\d{4}-\d\d-\d\d\S*(?: \S+)?|\d+[/.]\d+[/.]\d.*|\d{9,}|Unknown|None)$/;
const DURATION = /^(?:[\d-]+:\d\d:\d\d|\d+|[A-Z][A-Za-z_]+|)$/;
const COUNT = /^\d[\d.]*[KM]?$/;
const TRES = /^(?:\S+=\S+|)$/;
const NAME = /^\S*$/;
/** What sacct prints in each column, by which a row with too many cells is lined up. */
const SHAPES: { readonly [Name in Role]?: RegExp } = {
  id: /^\d\S*$/,
  user: NAME,
  account: NAME,
  queue: NAME,
  state: /^[A-Z_]+(?: by \d+)?$/,
  submit: TIME,
  eligible: TIME,
  start: TIME,
  end: TIME,
  run: DURATION,
  limit: DURATION,
  cpus: COUNT,
  askedCpus: COUNT,
  nodes: COUNT,
  memory: /^(?:\d[\w.?]*|)$/,
  tres: TRES,
  askedTres: TRES,
};

/** Columns that lie between two of free text, and so are all pushed right by the same number of cells. */
interface Stretch {
  readonly shapes: { readonly at: number; readonly shape: RegExp }[];
  readonly used: number[];
}

function stretchesOf(titles: readonly string[], used: ReadonlySet<number>): Stretch[] {
  const stretches: Stretch[] = [{ shapes: [], used: [] }];
  for (const [at, title] of titles.entries()) {
    if (FREE_TEXT.has(nameOf(title))) stretches.push({ shapes: [], used: [] });
    const role = roleOf(title);
    const shape = nameOf(title).endsWith("raw") && role !== "id" ? /^(?:\d*|[A-Z][A-Za-z_]+)$/ : role && SHAPES[role];
    if (shape) stretches.at(-1)?.shapes.push({ at, shape });
    if (used.has(at)) stretches.at(-1)?.used.push(at);
  }
  return stretches;
}

function fits({ shapes }: Stretch, cells: readonly string[], shift: number): boolean {
  return shapes.every(({ at, shape }) => shape.test(cells[at + shift]?.trim() ?? ""));
}

/** The used cells in their right places. Undefined if there is no way to line them up, or ways that disagree. */
function lineUp(stretches: readonly Stretch[], cells: readonly string[], width: number): string[] | undefined {
  const surplus = cells.length - width;
  if (surplus < 0 || surplus > MOST_STRAY_BARS) return undefined;
  const everyShift = Array.from({ length: surplus + 1 }, (_, shift) => shift);
  let least = 0;
  const possible = stretches.map((stretch, at) => {
    const [low, high] = [at === stretches.length - 1 ? Math.max(least, surplus) : least, at === 0 ? 0 : surplus];
    const shifts = everyShift.filter((shift) => shift >= low && shift <= high && fits(stretch, cells, shift));
    least = shifts[0] ?? Number.POSITIVE_INFINITY;
    return shifts;
  });
  const lined: string[] = Array(width).fill("");
  let most = surplus;
  for (const [at, { used }] of [...stretches.entries()].reverse()) {
    const shifts = possible[at]?.filter((shift) => shift <= most) ?? [];
    if (shifts.length === 0) return undefined;
    most = Math.max(...shifts);
    for (const column of used) {
      if (shifts.some((shift) => cells[column + shift] !== cells[column + most])) return undefined;
      lined[column] = cells[column + most] ?? "";
    }
  }
  return lined;
}

/** `onBroken` is called for each row that cannot be put together. */
export async function eachSacctRecord(
  input: InputFile,
  header: Header,
  columns: JobColumns,
  visit: RecordVisitor,
  onBroken: () => void,
): Promise<void> {
  const { titles } = header;
  const width = titles.length;
  const stretches = stretchesOf(titles, new Set(Object.values(columns).map(({ at }) => at)));
  const endsInLines = MULTI_LINE.test(nameOf(titles.findLast((title) => title !== "") ?? ""));
  let unfinished: { text: string; readonly line: number } | undefined;

  function startsRow(cells: readonly string[]): boolean {
    const present = stretches[0]?.shapes.filter(({ at }) => at < cells.length - 1) ?? [];
    const isTelling = present.some(({ shape }) => shape !== NAME);
    return cells.length >= width || (isTelling && fits({ shapes: present, used: [] }, cells, 0));
  }

  function giveUp(): void {
    // Where a submit line comes last, the rest of it follows a row that has been read already.
    if (unfinished && (!endsInLines || startsRow(unfinished.text.split("|")))) onBroken();
    unfinished = undefined;
  }

  function wholeRow(cells: string[]): string[] | undefined {
    if (cells.length === width && !unfinished) return cells;
    const hasOnlyBlanksBeyond = cells.length > width && cells.slice(width).every((cell) => cell.trim() === "");
    return (
      lineUp(stretches, cells, width) ??
      (hasOnlyBlanksBeyond ? lineUp(stretches, cells.slice(0, width), width) : undefined)
    );
  }

  await input.eachLine((text, line) => {
    if (line <= header.line || (!unfinished && /^[\s|]*$|^#/.test(text))) return;
    const cells = text.split("|");
    const row = wholeRow(cells);
    const joined = row || !unfinished ? undefined : lineUp(stretches, `${unfinished.text}\n${text}`.split("|"), width);
    if (unfinished && joined) {
      visit(joined, unfinished.line);
      unfinished = undefined;
    } else if (row || cells.length === width) {
      giveUp();
      visit(row ?? cells, line);
    } else if (unfinished && unfinished.text.length < LONGEST_RECORD && !startsRow(cells)) {
      unfinished.text += `\n${text}`;
    } else {
      giveUp();
      unfinished = { text, line };
    }
  });
  giveUp();
}
