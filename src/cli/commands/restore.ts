import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { counted } from "../../model/words.ts";
import { describeDatabase } from "../../store/postgres-url.ts";
import { defaultDataDirectory, namedDataDirectory } from "../client/credentials.ts";
import { namedDatabase } from "../database-flag.ts";
import { addCommand, type CommonFlags, flagsOf } from "../declare.ts";
import { badUsage } from "../flag-values.ts";
import { ProgressBar } from "../output/progress-bar.ts";
import { print, printJson, warn } from "../output/streams.ts";
import { discardingAfter } from "../scratch.ts";

interface RestoreFlags extends CommonFlags {
  readonly database?: string;
  readonly force?: boolean;
}

interface Restored {
  /** A data directory, or a database's URL with no password. */
  readonly target: string;
  readonly kept: string | null;
  readonly jobs: number;
  readonly unfinishedJobs: number;
}

/** What it holds has secrets, so it goes on Ctrl-C too. */
function withScratch<Result>(use: (scratch: string) => Promise<Result>): Promise<Result> {
  const scratch = mkdtempSync(join(tmpdir(), "fairlead-restore-"));
  const discard = (): void => rmSync(scratch, { recursive: true, force: true });
  return discardingAfter(() => use(scratch), discard);
}

async function restoreFile(file: string, flags: RestoreFlags, progress: ProgressBar): Promise<Restored> {
  const url = namedDatabase(flags.database);
  if (url !== undefined && flags.force) throw badUsage("--force: no database is ever replaced; name an empty one");
  const directory = namedDataDirectory(flags.data) ?? defaultDataDirectory();
  const { restoreToDatabase, restoreToDirectory, stageBackup } = await import("../../server/relocation/restore.ts");
  return withScratch(async (scratch) => {
    progress.show(0, "checking the backup");
    const backup = await stageBackup(file, scratch);
    progress.clear();
    warn(backup.warnings);
    const { jobs, unfinishedJobs } = backup;
    if (url === undefined) {
      const kept = restoreToDirectory(backup, directory, flags.force ?? false) ?? null;
      return { target: directory, kept, jobs, unfinishedJobs };
    }
    await restoreToDatabase(backup, url, (fraction, doing) => progress.show(fraction, doing));
    return { target: describeDatabase(url), kept: null, jobs, unfinishedJobs };
  });
}

async function restore(file: string, flags: RestoreFlags): Promise<void> {
  const progress = new ProgressBar();
  const restored = await restoreFile(file, flags, progress).finally(() => progress.clear());
  const { target, kept, jobs, unfinishedJobs } = restored;
  if (unfinishedJobs > 0) {
    warn([`the backup has ${counted(unfinishedJobs, "unfinished job")}; any that has run since may run again`]);
  }
  if (flags.json) return printJson(restored);
  print(`Restored ${counted(jobs, "job")} to ${target}.`);
  if (kept) print(`The store that was there is now in ${kept}.`);
}

export function declare(program: Command): void {
  addCommand(program, {
    usage: "restore <file>",
    summary: "Put a backup in a stopped data directory or an empty database",
    details: "The file is checked first. A job that was waiting at the backup runs, even if it has run since.",
    examples: ["fairlead restore monday.db --force", "fairlead restore monday.db --database postgres://db/fairlead"],
  })
    .option("--database <url>", "an empty PostgreSQL database (or FAIRLEAD_DATABASE)")
    .option("--force", "set aside the store that the data directory has")
    .action((file: string, _flags, command: Command) => restore(file, flagsOf(command)));
}
