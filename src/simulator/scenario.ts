import { Configuration } from "../engine/configuration.ts";
import { type ConfigDocument, readDocument } from "../model/config/document.ts";
import { FIRST_DOCUMENTS } from "../model/config/first-documents.ts";
import { type Backfill, DEFAULT_BACKFILL, DEFAULT_QUEUE, type JobQueue } from "../model/config/job-queue.ts";
import type { Actor } from "../model/key.ts";
import { LOCAL_POOL, type NodeInfo } from "../model/node.ts";
import { Refusal } from "../model/refusal.ts";
import { addTo, noResources, type Resources } from "../model/resources.ts";

export const ORDERS = ["fifo", "fair-share"] as const;
export type Order = (typeof ORDERS)[number];

export const REPLAYER: Actor = { accessKeyId: "REPLAY", name: "replay", admin: true, shares: [] };

export interface ScenarioOptions {
  readonly machine: { readonly cpus: number } | { readonly nodes: readonly NodeInfo[] };
  /** As `apply` takes them. They are laid over what a server starts with. */
  readonly documents: readonly unknown[];
  /** These override every queue's own. */
  readonly order?: Order;
  readonly backfill?: Backfill;
}

/** A cluster and its configuration, to replay a trace on. */
export interface Scenario {
  readonly nodes: readonly NodeInfo[];
  /** One pool of processors, where memory and GPUs count for nothing. */
  readonly cpusOnly: boolean;
  readonly documents: readonly ConfigDocument[];
  /** For the jobs whose own queue is not configured. */
  readonly mainQueue: string;
  readonly capacity: Resources;
  readonly summary: string;
  readonly notes: string[];
}

function nodesOf(machine: ScenarioOptions["machine"]): NodeInfo[] {
  if ("nodes" in machine) return machine.nodes.map((node) => ({ ...node, pool: LOCAL_POOL }));
  const capacity = { cpuMillis: Math.round(machine.cpus * 1000), memoryBytes: 0, gpuMillis: 0 };
  return [{ name: "pool", pool: LOCAL_POOL, capacity, labels: {} }];
}

function checked(values: readonly unknown[]): { stated: ConfigDocument[]; config: Configuration } {
  const stated = values.map((value, at) => Refusal.under(["documents", at], () => readDocument(value)));
  const config = new Configuration();
  for (const documents of [FIRST_DOCUMENTS, stated]) {
    for (const { document } of config.planApply(documents, REPLAYER)) config.put(document);
  }
  return { stated, config };
}

function notesOn(stated: readonly ConfigDocument[], queues: readonly JobQueue[]): string[] {
  const isUsed = ({ kind, metadata: { name } }: ConfigDocument): boolean => {
    if (kind === "SchedulingPolicy") return queues.some(({ spec }) => spec.schedulingPolicy === name);
    return kind === "NodeGroup" ? queues.some(({ spec }) => spec.nodeGroups.includes(name)) : kind !== "JobDefinition";
  };
  return stated
    .filter((document) => !isUsed(document))
    .map(({ kind, metadata }) => `${kind} ${metadata.name} has no effect: no queue of the replay uses it`);
}

export function scenarioOf({ machine, documents, order, backfill }: ScenarioOptions): Scenario {
  const { stated, config } = checked(documents);
  const statedQueues = stated.filter((document) => document.kind === "JobQueue");
  const policies = stated.filter(({ kind }) => kind === "SchedulingPolicy").map(({ metadata }) => metadata.name);
  // Someone who gives one policy, and no queue that names it, wants to see that policy at work.
  const policy = policies.length === 1 ? (policies[0] as string) : "default";
  const first = config.JobQueue.get(DEFAULT_QUEUE) as JobQueue;
  const queues = (
    statedQueues.length > 0 ? statedQueues : [{ ...first, spec: { ...first.spec, schedulingPolicy: policy } }]
  ).map((queue): JobQueue => {
    const own = queue.spec.schedulingPolicy;
    const schedulingPolicy = order === "fifo" ? undefined : order === "fair-share" ? (own ?? policy) : own;
    return { ...queue, spec: { ...queue.spec, schedulingPolicy, backfill: backfill ?? queue.spec.backfill } };
  });
  const main = queues.find(({ metadata }) => metadata.name === DEFAULT_QUEUE) ?? (queues[0] as JobQueue);
  const nodes = nodesOf(machine);
  const capacity = noResources();
  for (const node of nodes) addTo(capacity, node.capacity);
  const { schedulingPolicy, backfill: mainBackfill = DEFAULT_BACKFILL } = main.spec;
  const sharing = schedulingPolicy === "default" ? "fair share" : `fair share by the policy ${schedulingPolicy}`;
  return {
    nodes,
    cpusOnly: "cpus" in machine,
    documents: [
      ...config.SchedulingPolicy.values(),
      ...config.NodeGroup.values(),
      ...config.PlacementProfile.values(),
      ...queues,
    ],
    mainQueue: main.metadata.name,
    capacity,
    summary: `${schedulingPolicy === undefined ? "first in, first out" : sharing}, ${mainBackfill === "none" ? "no" : mainBackfill} backfill`,
    notes: notesOn(stated, queues),
  };
}
