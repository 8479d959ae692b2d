import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import type { Sql } from "../../src/store/sql.ts";
import { testStore } from "../support/store-contract.ts";

// The server has no PostgreSQL driver. This one shows that the store's SQL needs no change for it.
const directory = mkdtempSync(join(tmpdir(), "fairlead-postgres-"));
const programs = join("/usr/lib/postgresql", readdirSync("/usr/lib/postgresql").sort().at(-1) ?? "", "bin");
const asPostgres = (program: string, ...args: string[]) =>
  execFileSync("runuser", ["-u", "postgres", "--", join(programs, program), "-D", join(directory, "data"), ...args], {
    cwd: directory,
  });
let schemas = 0;

beforeAll(() => {
  execFileSync("chown", ["postgres", directory]);
  asPostgres("initdb", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8");
  asPostgres("pg_ctl", "start", "-w", "-l", join(directory, "log"), "-o", `-k ${directory} -h ''`);
  pg.types.setTypeParser(pg.types.builtins.INT8, Number);
});

afterAll(() => {
  asPostgres("pg_ctl", "stop", "-w", "-m", "immediate");
  rmSync(directory, { recursive: true });
});

testStore(async (): Promise<Sql> => {
  const client = new pg.Client({ host: directory, user: "postgres" });
  await client.connect();
  onTestFinished(() => client.end());
  await client.query(`CREATE SCHEMA test${++schemas}; SET search_path = test${schemas}`);
  const all = async (sql: string, parameters: readonly unknown[] = []) => {
    let count = 0;
    return (
      await client.query(
        sql.replaceAll("?", () => `$${++count}`),
        [...parameters],
      )
    ).rows;
  };
  return {
    dialect: { integerKey: "BIGINT", clustered: "" },
    all,
    async transact(statements) {
      await client.query("BEGIN");
      try {
        for (const { sql, rows } of statements) for (const row of rows) await all(sql, row);
        await client.query("COMMIT");
      } catch (error) {
        await client.query("ROLLBACK");
        throw error;
      }
    },
    close: () => client.end(),
  };
});
