import { setFlagsFromString } from "node:v8";
import { pino } from "pino";
import { Refusal } from "../model/refusal.ts";
import { lockDirectory } from "../store/directory-lock.ts";
import { migrate } from "../store/migrations.ts";
import { Sqlite } from "../store/sqlite.ts";
import { DataDirectory } from "./data-directory.ts";
import { createApp, listen } from "./http-server.ts";
import { Lifetime } from "./lifetime.ts";
import type { Defer } from "./open-services.ts";
import { openTerm } from "./open-term.ts";
import type { Credentials, RunningServer, ServerOptions } from "./options.ts";
import { loadTls } from "./tls.ts";

async function opening<Result>(path: string, open: () => Promise<Result>): Promise<Result> {
  try {
    return await open();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal("unavailable", `cannot open ${path}: ${(error as Error).message}`);
  }
}

async function openSqlite(directory: DataDirectory, defer: Defer): Promise<Sqlite> {
  defer(lockDirectory(directory.path));
  directory.checkMayUseSqlite();
  const database = new Sqlite(directory.storeFile);
  defer(() => database.close());
  await migrate(database);
  return database;
}

async function serve(options: ServerOptions, { closing, defer }: Lifetime): Promise<Credentials> {
  const log = pino({ level: options.logLevel, base: undefined }, process.stderr);
  const tls = options.tls && loadTls(options.tls);
  const directory = new DataDirectory(options.dataDirectory);
  const server = { options, directory, closing, log, defer };
  if (options.database !== undefined) {
    defer(await opening(directory.path, async () => lockDirectory(directory.path)));
    const { serveShared } = await import("./standby/serve-shared.ts");
    return serveShared(server, options.database, tls);
  }
  const database = await opening(directory.storeFile, () => openSqlite(directory, defer));
  const { services, serverKey } = await openTerm({ ...server, database });
  const { endpoint, close } = await listen(createApp(services, options, tls, log), options, tls, log);
  defer(close);
  const { accessKeyId, secretAccessKey } = serverKey;
  const admin = { endpoint, accessKeyId, secretAccessKey, caFile: tls?.caFile };
  directory.writeAdminFile(admin);
  return admin;
}

/** Opens the data directory and listens. If it leads, it first adopts the jobs that outlived the last server. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  // V8 would let the heap grow to four times what is live, which for a million jobs is gigabytes.
  setFlagsFromString("--heap-growing-percent=50");
  const lifetime = new Lifetime();
  try {
    return { admin: await serve(options, lifetime), close: () => lifetime.close() };
  } catch (error) {
    await lifetime.close();
    throw error;
  }
}
