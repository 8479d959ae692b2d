import { formatArrayPlan } from "../../model/array-plan.ts";
import { type JobRecord, splitId } from "../../model/job.ts";
import type { JobSpec } from "../../model/job-spec.ts";
import { type Actor, ownsShare } from "../../model/key.ts";
import type { AppliedRule } from "../../model/policy/applied.ts";
import { quote, Refusal } from "../../model/refusal.ts";
import type { StoredJob } from "../../store/job-history.ts";
import type { Services } from "./services.ts";

/** The job that an id or a unique prefix of one names, if the actor may see it. */
export async function findJob({ history }: Services, actor: Actor, reference: string): Promise<StoredJob> {
  const { root, index } = splitId(reference.toLowerCase());
  const [job, another] = /^[0-9a-f-]{1,36}$/.test(root) ? await history.startingWith(root, 2) : [];
  if (!job) throw new Refusal("notFound", `no job has an id that starts with ${quote(reference)}`);
  if (another) throw new Refusal("invalid", `several jobs have ids that start with ${quote(root)}; give more of it`);
  if (!ownsShare(actor, job.header.share)) throw new Refusal("forbidden", `job ${root} belongs to another share`);
  if (index === undefined) return job;

  const child = await history.child(job, index);
  if (child) return child;
  const { id, array } = job.header;
  const has = array ? `its children are ${quote(formatArrayPlan({ ranges: array.ranges }))}` : "it is not an array";
  throw new Refusal("notFound", `job ${id} has no child ${index}; ${has}`);
}

export function isArrayParent({ header, index }: JobRecord): boolean {
  return header.array !== undefined && index === undefined;
}

export async function specOf({ history }: Services, { header }: JobRecord): Promise<JobSpec> {
  const spec = await history.specOf(header);
  if (!spec) throw new Refusal("notFound", `job ${header.id} has just expired`);
  return spec;
}

export async function appliedTo({ texts }: Services, { header }: JobRecord): Promise<AppliedRule[]> {
  return JSON.parse((header.appliedHash && (await texts.text(header.appliedHash))) ?? "[]");
}
