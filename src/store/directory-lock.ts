import { join } from "node:path";
import { Refusal } from "../model/refusal.ts";
import { openPrivateDatabase } from "./sqlite.ts";

/** Covers a server that is just exiting. */
const WAIT_MS = 1000;

/**
 * Keeps other servers out of a data directory until the returned function is called.
 * It borrows SQLite's file lock, which Node has no call for and which the kernel frees however the process ends.
 */
export function lockDirectory(directory: string): () => void {
  const lock = openPrivateDatabase(join(directory, "server.lock"), { timeout: WAIT_MS });
  try {
    lock.pragma("journal_mode = MEMORY");
    lock.exec("BEGIN EXCLUSIVE");
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code !== "SQLITE_BUSY") throw error;
    throw new Refusal(
      "conflict",
      `another Fairlead server is already using ${directory}; stop it, or pass another --data`,
    );
  }
  return () => lock.close();
}
