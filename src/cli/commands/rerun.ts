import type { Command } from "commander";
import { formatArrayPlan, rangesOf } from "../../model/array-plan.ts";
import type { JobRequest } from "../../model/job-request.ts";
import { quote, Refusal } from "../../model/refusal.ts";
import type { JobDetail, SubmittedReply } from "../../server/api/replies.ts";
import { type ApiClient, connect, route } from "../client/api-client.ts";
import { listJobs } from "../client/job-pages.ts";
import { addCommand, flagsOf } from "../declare.ts";
import { placingProblems } from "../failure.ts";
import { badUsage } from "../flag-values.ts";
import { addSubmissionFlags, type SubmissionFlags } from "../submission/flags.ts";
import { acknowledged, printForecast, printSubmitted } from "../submission/send.ts";
import { overlay, prepareSubmission } from "../submission/submission.ts";

interface RerunFlags extends SubmissionFlags {
  readonly failed?: boolean;
}

async function failedIndices(client: ApiClient, job: JobDetail): Promise<string> {
  const failed = job.array ? await listJobs(client, { array: job.id, status: "FAILED" }) : [];
  if (failed.length === 0) throw new Refusal("conflict", `job ${job.id} has no failed children`);
  return formatArrayPlan({ ranges: rangesOf(failed.flatMap(({ arrayIndex }) => arrayIndex ?? [])) });
}

/** A submission like the original, for a dry run to forecast. */
async function likeOriginal(client: ApiClient, id: string, failedOnly: boolean): Promise<JobRequest> {
  const job = await client.get<JobDetail>(route`/jobs/${id}`);
  const { name, queue, share, priority, labels, retries, timeoutSeconds } = job;
  const array = failedOnly ? await failedIndices(client, job) : job.array?.indices;
  const template = job.template as JobRequest["template"];
  return { name, queue, share, priority, labels, retries, timeout: timeoutSeconds ?? undefined, array, template };
}

async function rerun(id: string, words: readonly string[], flags: RerunFlags): Promise<void> {
  // Otherwise `rerun A B` would quietly run a program named B.
  if (words[0] !== undefined && !process.argv.includes("--")) {
    throw badUsage(`rerun takes one job; if ${quote(words[0])} starts a new command, put -- before it`);
  }
  const { request, place } = await prepareSubmission(flags, words);
  const client = connect(flags);
  if (flags.dryRun) {
    const original = await likeOriginal(client, id, flags.failed ?? false);
    return printForecast(client, { request: overlay(original, request), place }, flags);
  }
  const reply = await placingProblems(
    client.post<SubmittedReply>(route`/jobs/${id}/rerun`, { failedOnly: flags.failed, overrides: request }),
    ({ path, message }) => place({ path: path[0] === "overrides" ? path.slice(1) : path, message }),
  );
  printSubmitted(acknowledged(reply), flags);
}

export function declare(program: Command): void {
  const command = addCommand(program, {
    usage: "rerun <id> [command...]",
    summary: "Submit a job again",
    details: "Flags override the original's settings.",
    examples: ["fairlead rerun 3f2a --memory 32Gi", "fairlead rerun 3f2a --failed"],
  }).option("--failed", "only an array's failed children, with their indices");
  addSubmissionFlags(command)
    .usage("<id> [options] [-- command...]")
    .action((id: string, words: string[]) => rerun(id, words, flagsOf(command)));
}
