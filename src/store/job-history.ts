import { type JobHeader, type JobRecord, type Labels, splitId } from "../model/job.ts";
import type { JobStatus } from "../model/job-status.ts";
import { type ChildRow, HEADER_COLUMNS, type HeaderRow, headerOf, type JobRow } from "./job-rows.ts";
import type { Sql, SqlValue } from "./sql.ts";

const LEAST_ID = "00000000-0000-0000-0000-000000000000";
const GREATEST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff";

export interface StoredJob extends JobRecord {
  readonly labels: Labels;
  /** `NAME:REVISION`. */
  readonly definition?: string;
}

export interface JobFilter {
  readonly queue?: string;
  /** Any of these; a trailing `*` makes a prefix. */
  readonly shares?: readonly string[];
  readonly status?: JobStatus;
  readonly name?: string;
  /** Any of these patterns, in either case of A to Z. */
  readonly caselessNames?: readonly string[];
  /** Any of these patterns, against `NAME:REVISION`. */
  readonly definitions?: readonly string[];
  readonly createdAfterMs?: number;
  readonly createdBeforeMs?: number;
  readonly beforeSerial?: number;
}

export interface ChildFilter {
  readonly status?: JobStatus;
  readonly afterIndex?: number;
}

type Condition = readonly [sql: string, ...parameters: SqlValue[]];

function when(value: SqlValue | undefined, sql: string): Condition[] {
  return value === undefined ? [] : [[sql, value]];
}

function matching(column: string, pattern: string): Condition {
  // LIKE would ignore case in SQLite, and read `_` as a wildcard.
  if (!pattern.endsWith("*")) return [`${column} = ?`, pattern];
  const prefix = pattern.slice(0, -1);
  return [`SUBSTR(${column}, 1, ?) = ?`, [...prefix].length, prefix];
}

function joined(conditions: readonly Condition[], operator: "AND" | "OR"): Condition {
  const neutral = operator === "AND" ? "1 = 1" : "1 = 0";
  const sql = conditions.map(([text]) => text).join(` ${operator} `) || neutral;
  return [`(${sql})`, ...conditions.flatMap(([, ...parameters]) => parameters)];
}

function anyOf(column: string, patterns: readonly string[] | undefined): Condition[] {
  const each = patterns?.map((pattern) => matching(column, pattern));
  return each ? [joined(each, "OR")] : [];
}

function childOf(parent: StoredJob, row: ChildRow): StoredJob {
  return { ...parent, index: row.array_index, state: JSON.parse(row.state) };
}

/** Reads jobs, live and finished, as they were at the last commit. */
export class JobHistory {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** By its whole id: `ID` or `ID:INDEX`. */
  async get(id: string): Promise<StoredJob | undefined> {
    const { root, index } = splitId(id);
    const [job] = await this.#jobs(["id = ?", root], "id", 1);
    return job && index !== undefined ? this.child(job, index) : job;
  }

  async child(parent: StoredJob, index: number): Promise<StoredJob | undefined> {
    const [first] = await this.children(parent, { afterIndex: index - 1 }, 1);
    return first?.index === index ? first : undefined;
  }

  /** Up to `limit` jobs whose id starts with these hexadecimal digits and hyphens. */
  startingWith(prefix: string, limit: number): Promise<StoredJob[]> {
    // Whole ids as bounds sort the same way under every collation.
    const [least, greatest] = [LEAST_ID, GREATEST_ID].map((bound) => prefix + bound.slice(prefix.length));
    return this.#jobs(["id BETWEEN ? AND ?", least ?? null, greatest ?? null], "id", limit);
  }

  /** Newest first. An array is one job. */
  list(filter: JobFilter, limit: number): Promise<StoredJob[]> {
    const { queue, shares, status, name, definitions, createdAfterMs, createdBeforeMs, beforeSerial } = filter;
    const lowerNames = filter.caselessNames?.map((text) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()));
    const conditions = [
      ...when(queue, "queue = ?"),
      ...anyOf("share", shares),
      ...when(status, "status = ?"),
      ...(name === undefined ? [] : [matching("name", name)]),
      ...anyOf("LOWER(name)", lowerNames),
      ...anyOf("definition", definitions),
      ...when(createdAfterMs, "created_at > ?"),
      ...when(createdBeforeMs, "created_at < ?"),
      ...when(beforeSerial, "serial < ?"),
    ];
    return this.#jobs(joined(conditions, "AND"), "serial DESC", limit);
  }

  /** By ascending index. */
  async children(parent: StoredJob, { status, afterIndex }: ChildFilter, limit: number): Promise<StoredJob[]> {
    const [where, ...parameters] = joined(
      [
        ["serial = ?", parent.header.serial],
        ...when(status, "status = ?"),
        ...when(afterIndex, "array_index > CAST(? AS BIGINT)"),
      ],
      "AND",
    );
    const query = `SELECT array_index, state FROM children WHERE ${where} ORDER BY array_index LIMIT ?`;
    return (await this.#sql.all<ChildRow>(query, [...parameters, limit])).map((row) => childOf(parent, row));
  }

  async failedIndices({ serial }: JobHeader): Promise<number[]> {
    const query = "SELECT array_index FROM children WHERE serial = ? AND status = 'FAILED' ORDER BY array_index";
    return (await this.#sql.all<Pick<ChildRow, "array_index">>(query, [serial])).map((row) => row.array_index);
  }

  /** The job that an idempotency key has made. */
  async claim(share: string, key: string): Promise<{ id: string; fingerprint: string } | undefined> {
    const query = "SELECT id, fingerprint FROM jobs WHERE share = ? AND idempotency_key = ?";
    return (await this.#sql.all<{ id: string; fingerprint: string }>(query, [share, key]))[0];
  }

  /** Oldest first. */
  async finishedBefore(cutoffMs: number, limit: number): Promise<JobHeader[]> {
    const query = `SELECT ${HEADER_COLUMNS} FROM jobs WHERE stopped_at < ? ORDER BY stopped_at LIMIT ?`;
    return (await this.#sql.all<HeaderRow>(query, [cutoffMs, limit])).map((row) => headerOf(row));
  }

  async #jobs([where, ...parameters]: Condition, order: string, limit: number): Promise<StoredJob[]> {
    const query = `SELECT ${HEADER_COLUMNS}, labels, definition, state FROM jobs WHERE ${where} ORDER BY ${order} LIMIT ?`;
    const rows = await this.#sql.all<JobRow & { labels: string; definition: string | null }>(query, [
      ...parameters,
      limit,
    ]);
    return rows.map((row) => ({
      header: headerOf(row),
      labels: JSON.parse(row.labels),
      definition: row.definition ?? undefined,
      state: JSON.parse(row.state),
    }));
  }
}
