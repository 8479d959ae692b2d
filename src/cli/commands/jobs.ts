import type { Command } from "commander";
import { JOB_STATUSES, type JobStatus } from "../../model/job-status.ts";
import type { JobSummary } from "../../server/api/replies.ts";
import { connect } from "../client/api-client.ts";
import { listJobs } from "../client/job-pages.ts";
import { addCommand, type CommonFlags, flagsOf } from "../declare.ts";
import { atQueryFlag, placingProblems } from "../failure.ts";
import { choice, wholeNumber } from "../flag-values.ts";
import { describeChildren, paintStatus, runTime, shortId } from "../output/job-words.ts";
import { note, print, printJson } from "../output/streams.ts";
import { type Column, renderTable } from "../output/table.ts";
import { ago, fromNow } from "../output/units.ts";

const TABLE_ROWS = 50;

interface JobsFlags extends CommonFlags {
  readonly queue?: string;
  readonly share?: string;
  readonly status?: JobStatus;
  readonly name?: string;
  readonly array?: string;
  readonly limit?: number;
}

function detailOf({ array, status, statusReason }: JobSummary): string | null {
  if (array) return describeChildren(array);
  return status === "SUCCEEDED" ? null : statusReason;
}

const COLUMNS: readonly Column<JobSummary>[] = [
  { title: "ID", text: ({ id }) => shortId(id) },
  { title: "NAME", text: ({ name }) => name, shrinksTo: 12 },
  { title: "QUEUE", text: ({ queue }) => queue },
  { title: "SHARE", text: ({ share }) => share },
  { title: "STATUS", text: ({ status }) => status, paint: paintStatus },
  { title: "SUBMITTED", text: ({ createdAt }) => ago(createdAt), alignRight: true },
  { title: "RAN", text: runTime, alignRight: true },
  {
    title: "EST. START",
    text: ({ estimatedStartAt }) => estimatedStartAt && fromNow(estimatedStartAt),
    alignRight: true,
    optional: true,
  },
  { title: "DETAIL", text: detailOf, optional: true, shrinksTo: 12 },
];

async function jobs(flags: JobsFlags): Promise<void> {
  const { queue, share, status, name, array, limit } = flags;
  const filter = { queue, share, status, name, array };
  const find = (most: number | undefined): Promise<JobSummary[]> =>
    placingProblems(listJobs(connect(flags), filter, most), atQueryFlag);
  if (flags.json) return printJson(await find(limit));

  // One more than is shown tells whether there are more.
  const found = await find(limit ?? TABLE_ROWS + 1);
  const shown = found.slice(0, limit ?? TABLE_ROWS);
  if (shown.length > 0) print(renderTable(COLUMNS, shown));
  else if (!array && ["RUNNABLE", "STARTING", "RUNNING"].includes(filter.status ?? ""))
    note("No job matches. An array is PENDING while its children run; `--array ID` lists them.");
  else if (Object.values(filter).some((value) => value !== undefined)) note("No job matches.");
  else note("No jobs yet. Try `fairlead run -- echo hello`.");
  if (found.length > shown.length) {
    note(`These are the ${array ? "first" : "newest"} ${TABLE_ROWS}. Use --limit N for more.`);
  }
}

export function declare(program: Command): void {
  addCommand(program, {
    usage: "jobs",
    summary: "List jobs, newest first",
    details: "An array is one row.",
    examples: ["fairlead jobs --share ml --status running", "fairlead jobs --array 3f2a --status failed"],
  })
    .option("--queue <queue>", "only this queue's jobs")
    .option("--share <share>", "only this share's jobs")
    .option("--status <status>", JOB_STATUSES.join(", "), choice("--status", JOB_STATUSES))
    .option("--name <name>", "only jobs with this name; a trailing * makes a prefix")
    .option("--array <id>", "list this array's children, by index")
    .option("--limit <n>", `at most this many (default: ${TABLE_ROWS}; with --json, all)`, wholeNumber("--limit", 1))
    .action((_flags, command: Command) => jobs(flagsOf(command)));
}
