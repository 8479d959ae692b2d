import type { JobRecord } from "../model/job.ts";
import { HEADER_COLUMNS, headerOf, type JobRow } from "./job-rows.ts";
import type { Sql, SqlValue } from "./sql.ts";

export interface ExportFilter {
  readonly queue?: string;
  readonly share?: string;
  readonly createdFromMs?: number;
}

/** Reads jobs in the order of their submission, which a replay needs to break ties. */
export class ExportHistory {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  /** An array is one job. */
  async after(serial: number, { queue, share, createdFromMs }: ExportFilter, limit: number): Promise<JobRecord[]> {
    const conditions = Object.entries({
      "serial > ?": serial,
      "queue = ?": queue,
      "share = ?": share,
      "created_at >= ?": createdFromMs,
    }).filter(([, value]) => value !== undefined);
    const where = conditions.map(([sql]) => sql).join(" AND ");
    const parameters = conditions.map(([, value]): SqlValue => value ?? null);
    const query = `SELECT ${HEADER_COLUMNS}, state FROM jobs WHERE ${where} ORDER BY serial LIMIT ?`;
    const rows = await this.#sql.all<JobRow>(query, [...parameters, limit]);
    return rows.map((row) => ({ header: headerOf(row), state: JSON.parse(row.state) }));
  }
}
