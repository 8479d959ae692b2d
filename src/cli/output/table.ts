import { colors } from "./streams.ts";
import { printable, truncate, widthOf } from "./text.ts";

export interface Column<Row> {
  readonly title: string;
  /** Null, undefined and "" show as a dash. */
  readonly text: (row: Row) => string | number | null | undefined;
  readonly alignRight?: boolean;
  /** Left out when no row has a value for it. */
  readonly optional?: boolean;
  /** May be cut down to this width so that a row fits the terminal. */
  readonly shrinksTo?: number;
  readonly paint?: (text: string, row: Row) => string;
}

const GAP = "  ";
const EMPTY = "-";

interface LaidColumn<Row> {
  readonly column: Column<Row>;
  readonly cells: readonly string[];
  width: number;
}

function layOut<Row>(column: Column<Row>, rows: readonly Row[]): LaidColumn<Row> {
  const cells = rows.map((row) => printable(String(column.text(row) ?? "")) || EMPTY);
  return { column, cells, width: cells.reduce((most, cell) => Math.max(most, widthOf(cell)), column.title.length) };
}

function shrinkToFit<Row>(laid: readonly LaidColumn<Row>[], screenWidth: number): void {
  let excess = laid.reduce((sum, { width }) => sum + width + GAP.length, -GAP.length) - screenWidth;
  for (const entry of laid) {
    const cut = Math.max(0, Math.min(excess, entry.width - (entry.column.shrinksTo ?? entry.width)));
    entry.width -= cut;
    excess -= cut;
  }
}

function align<Row>({ column, width }: LaidColumn<Row>, cell: string, paint: (text: string) => string): string {
  const text = truncate(cell, width);
  const padding = " ".repeat(Math.max(0, width - widthOf(text)));
  return column.alignRight ? padding + paint(text) : paint(text) + padding;
}

export function renderTable<Row>(
  columns: readonly Column<Row>[],
  rows: readonly Row[],
  screenWidth: number | undefined = process.stdout.columns,
): string {
  const laid = columns
    .map((column) => layOut(column, rows))
    .filter(({ column, cells }) => !column.optional || cells.some((cell) => cell !== EMPTY));
  if (screenWidth) shrinkToFit(laid, screenWidth);
  const heading = laid.map((entry) => align(entry, entry.column.title, colors.bold));
  const body = rows.map((row, at) =>
    laid.map((entry) => align(entry, entry.cells[at] ?? EMPTY, (text) => entry.column.paint?.(text, row) ?? text)),
  );
  return [heading, ...body].map((cells) => cells.join(GAP).trimEnd()).join("\n");
}

export type Field = readonly [
  label: string,
  value: string | number | null | undefined,
  paint?: (text: string) => string,
];

/** One thing's fields, a line each. Those with no value are left out. */
export function renderFields(fields: readonly Field[]): string {
  const shown = fields.filter(([, value]) => value !== null && value !== undefined && value !== "");
  const width = Math.max(...shown.map(([label]) => label.length));
  return shown
    .map(([label, value, paint = String]) => colors.dim(label.padEnd(width)) + GAP + paint(printable(String(value))))
    .join("\n");
}
