import { isFinished, JOB_STATUSES } from "../../model/job-status.ts";
import { Refusal } from "../../model/refusal.ts";
import type { JobSummary, NodeList, ShareRow } from "../../server/api/replies.ts";
import { type ApiClient, route } from "../client/api-client.ts";
import { listJobs } from "../client/job-pages.ts";

/** The name of both the demo's queue and its policy. */
export const DEMO = "demo";
const OWN_LABELS = { createdBy: "fairlead-demo" };

/** 8, 4 and 2 slots make exactly 4:2:1. */
const SLOTS = 14;
const BACKLOG = 20;
const STOP_PATIENCE_MS = 40_000;

const TEAMS = [
  { share: "research", weightFactor: 0.25, jobName: "train" },
  { share: "product", weightFactor: 0.5, jobName: "build" },
  { share: "students", weightFactor: 1, jobName: "homework" },
] as const;

/** A little real work, then a sleep, so that a laptop stays cool. */
const SCRIPT = 'echo "checksum: $(seq 20000 | cksum)"; sleep "$1"; echo done';

/** Three teams that always have more work than the machine has room for. It uses only the public API. */
export class Workload {
  readonly slots: number = SLOTS;
  readonly #client: ApiClient;
  readonly #jobCpuMillis: number;
  #submitted = 0;

  private constructor(client: ApiClient, cpus: number) {
    this.#client = client;
    this.#jobCpuMillis = Math.max(1, Math.floor((cpus * 1000) / SLOTS));
  }

  static async create(client: ApiClient): Promise<Workload> {
    await refuseToReplace(client, "JobQueue");
    await refuseToReplace(client, "SchedulingPolicy");
    const header = { apiVersion: "fairlead/v1", metadata: { name: DEMO, labels: OWN_LABELS } };
    const shareDistribution = TEAMS.map(({ share, weightFactor }) => ({ shareIdentifier: share, weightFactor }));
    await client.post("/apply", {
      documents: [
        { ...header, kind: "SchedulingPolicy", spec: { shareDecaySeconds: 600, shareDistribution } },
        // Below the default queue, so that a visitor's own jobs get in.
        { ...header, kind: "JobQueue", spec: { priority: 0, schedulingPolicy: DEMO, nodeGroups: ["local"] } },
      ],
    });
    const { nodes } = await client.get<NodeList>("/nodes");
    return new Workload(client, nodes[0]?.capacity.cpus ?? 1);
  }

  /** Refills each team's backlog, taking turns so that none has a head start. */
  async topUp(shares: readonly ShareRow[]): Promise<void> {
    const waiting = new Map(shares.map((row) => [row.share, row.waiting.jobs]));
    for (let depth = 0; depth < BACKLOG; depth++) {
      const short = TEAMS.filter(({ share }) => (waiting.get(share) ?? 0) <= depth);
      await Promise.all(short.map(({ share, jobName }) => this.#submit(share, jobName)));
    }
  }

  #submit(share: string, jobName: string): Promise<unknown> {
    const number = ++this.#submitted;
    // From 1 to 2 seconds, so that the slots do not all come free at once.
    const seconds = (1 + ((number * 7) % 11) / 10).toFixed(1);
    return this.#client.post("/jobs", {
      name: `${jobName}-${number}`,
      queue: DEMO,
      share,
      cpus: `${this.#jobCpuMillis}m`,
      command: ["sh", "-c", SCRIPT, jobName, seconds],
      submitter: { directory: "/", environment: { PATH: process.env.PATH ?? "/usr/bin:/bin" } },
    });
  }
}

async function refuseToReplace(client: ApiClient, kind: string): Promise<void> {
  type Named = { metadata: { name: string; labels?: Record<string, string> } };
  const { documents } = await client.get<{ documents: Named[] }>(route`/config/${kind}`);
  if (documents.some(({ metadata }) => metadata.name === DEMO && metadata.labels?.createdBy !== OWN_LABELS.createdBy)) {
    throw new Refusal("conflict", `this data directory has its own ${kind} "${DEMO}"; run the demo without --data`);
  }
}

/** Stops a queue's jobs, or every queue's, and waits until they have ended. */
export async function stopJobs(client: ApiClient, queue: string | undefined): Promise<void> {
  const stopped: JobSummary[] = [];
  // In the order of the life cycle: a job that moves on meanwhile is caught at its next status.
  for (const status of JOB_STATUSES.filter((status) => !isFinished(status))) {
    const jobs = await listJobs(client, { queue, status });
    await Promise.all(jobs.map(({ id }) => client.post(route`/jobs/${id}/cancel`, { reason: "The demo ended" })));
    stopped.push(...jobs);
  }
  await Promise.all(stopped.map(({ id }) => client.get(route`/jobs/${id}/wait`, { timeoutMs: STOP_PATIENCE_MS })));
}

export async function removeConfiguration(client: ApiClient): Promise<void> {
  await client.delete(route`/config/JobQueue/${DEMO}`, { force: true });
  await client.delete(route`/config/SchedulingPolicy/${DEMO}`);
}
