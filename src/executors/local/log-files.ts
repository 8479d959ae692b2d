import { open, readdir, readFile, rm, stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { AttemptRef } from "../../engine/executor.ts";
import type { JobLogs, LogMark } from "../../engine/job-logs.ts";
import { splitJobId } from "./attempt-name.ts";
import { unlessMissing } from "./system-error.ts";

const CHILDREN_PER_DIRECTORY = 1000;
const SHARD_CHARACTERS = 3;

export interface LogPaths {
  readonly log: string;
  readonly marks: string;
}

/**
 * Reads what keepers write: `SHARD/JOB/ATTEMPT.log`, or `SHARD/JOB/THOUSAND/INDEX.ATTEMPT.log` for an array's child,
 * so that no directory grows large and a job's logs go with one directory.
 */
export class LogFiles implements JobLogs {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = resolve(directory);
  }

  pathsOf({ jobId, attempt }: AttemptRef): LogPaths {
    const { directory, prefix } = this.#placeOf(jobId);
    const stem = `${directory}/${prefix}${attempt}`;
    return { log: `${stem}.log`, marks: `${stem}.marks` };
  }

  async read(attempt: AttemptRef, offset: number, maxBytes: number): Promise<Buffer> {
    const file = await unlessMissing(open(this.pathsOf(attempt).log));
    if (file === undefined) return Buffer.alloc(0);
    try {
      const buffer = Buffer.alloc(Math.max(0, Math.min(maxBytes, (await file.stat()).size - offset)));
      if (buffer.length === 0) return buffer;
      const { bytesRead } = await file.read(buffer, 0, buffer.length, offset);
      return buffer.subarray(0, bytesRead);
    } finally {
      await file.close();
    }
  }

  async size(attempt: AttemptRef): Promise<number> {
    return (await unlessMissing(stat(this.pathsOf(attempt).log)))?.size ?? 0;
  }

  async marks(attempt: AttemptRef): Promise<LogMark[]> {
    const text = (await unlessMissing(readFile(this.pathsOf(attempt).marks, "latin1"))) ?? "";
    return Array.from(text.matchAll(/^(\d+) (\d+)\n/gm), ([, offset, atMs]) => ({
      offset: Number(offset),
      atMs: Number(atMs),
    }));
  }

  async remove(jobIds: readonly string[]): Promise<void> {
    // One at a time, which leaves the thread pool to those who are reading logs.
    for (const jobId of jobIds) {
      const { directory, prefix } = this.#placeOf(jobId);
      if (prefix === "") {
        await rm(directory, { recursive: true, force: true });
        continue;
      }
      const names = (await unlessMissing(readdir(directory))) ?? [];
      for (const name of names) if (name.startsWith(prefix)) await rm(`${directory}/${name}`, { force: true });
    }
  }

  #placeOf(jobId: string): { directory: string; prefix: string } {
    const { parentId, index } = splitJobId(jobId);
    // The end of a UUID is random in every version.
    const directory = `${this.#directory}/${parentId.slice(-SHARD_CHARACTERS)}/${parentId}`;
    if (index === undefined) return { directory, prefix: "" };
    return { directory: `${directory}/${Math.floor(index / CHILDREN_PER_DIRECTORY)}`, prefix: `${index}.` };
  }
}
