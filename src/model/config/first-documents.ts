import type { ConfigDocument } from "./document.ts";
import { DEFAULT_QUEUE } from "./job-queue.ts";
import { LONGEST_DECAY_SECONDS } from "./scheduling-policy.ts";

const apiVersion = "fairlead/v1";

/** What a new server starts with. */
export const FIRST_DOCUMENTS: readonly ConfigDocument[] = [
  { apiVersion, kind: "NodeGroup", metadata: { name: "local" }, spec: { local: {} } },
  {
    apiVersion,
    kind: "SchedulingPolicy",
    metadata: { name: "default" },
    spec: { shareDecaySeconds: LONGEST_DECAY_SECONDS, chargeBy: "dominant" },
  },
  {
    apiVersion,
    kind: "JobQueue",
    metadata: { name: DEFAULT_QUEUE },
    spec: { priority: 1, schedulingPolicy: "default", nodeGroups: ["local"] },
  },
];
