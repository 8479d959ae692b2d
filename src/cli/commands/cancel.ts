import type { Command } from "commander";
import { isFinished } from "../../model/job-status.ts";
import { Refusal } from "../../model/refusal.ts";
import type { JobSummary } from "../../server/api/replies.ts";
import { connect, route } from "../client/api-client.ts";
import { addCommand, type CommonFlags, flagsOf } from "../declare.ts";
import { reportFailure } from "../failure.ts";
import { describeJob } from "../output/job-words.ts";
import { print, printJson } from "../output/streams.ts";

interface CancelFlags extends CommonFlags {
  readonly reason?: string;
  readonly ifWaiting?: boolean;
}

function describeOutcome(job: JobSummary, flags: CancelFlags): string {
  if (isFinished(job.status)) return describeJob(job);
  return `${describeJob(job)}; ${flags.ifWaiting ? "what has started is left alone" : "it is being stopped"}`;
}

async function cancel(ids: readonly string[], flags: CancelFlags): Promise<void> {
  const client = connect(flags);
  const body = { reason: flags.reason, onlyIfWaiting: flags.ifWaiting };
  const jobs: JobSummary[] = [];
  for (const id of ids) {
    try {
      const job = await client.post<JobSummary>(route`/jobs/${id}/cancel`, body);
      jobs.push(job);
      if (!flags.json) print(describeOutcome(job, flags));
    } catch (error) {
      // One wrong id should not leave the other jobs running.
      if (!(error instanceof Refusal) || error.code === "unavailable" || error.code === "unauthenticated") throw error;
      process.exitCode = reportFailure(error);
    }
  }
  if (flags.json && jobs.length > 0) printJson(jobs);
}

export function declare(program: Command): void {
  addCommand(program, {
    usage: "cancel <id...>",
    summary: "Stop jobs, whether they wait or run",
    details: "A running job gets SIGTERM, and SIGKILL after its grace period.",
    examples: ['fairlead cancel 3f2a 9c41 --reason "wrong data set"', "fairlead cancel --if-waiting 3f2a"],
  })
    .alias("terminate")
    .option("--reason <text>", "shown as the job's status reason")
    .option("--if-waiting", "leave jobs that have started alone")
    .action((ids: string[], _flags, command: Command) => cancel(ids, flagsOf(command)));
}
