import type { Engine } from "../engine/engine.ts";
import type { ConfigDocument } from "../model/config/document.ts";
import { DEFAULT_QUEUE } from "../model/config/job-queue.ts";
import { LONGEST_DECAY_SECONDS } from "../model/config/scheduling-policy.ts";
import type { AccessKey } from "../model/key.ts";
import { makeKey, randomKeyPair, SERVER_KEY_NAME } from "./auth/new-key.ts";

const apiVersion = "fairlead/v1";

const FIRST_DOCUMENTS: readonly ConfigDocument[] = [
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

/** The server's own key, made anew if it was revoked. A store with no key at all is new, and gets a queue too. */
export function ensureServerKey(engine: Engine, nowMs: number): AccessKey {
  const existing = engine.keys.named(SERVER_KEY_NAME);
  if (existing) return existing;
  const key = makeKey({ name: SERVER_KEY_NAME, admin: true }, randomKeyPair(), nowMs);
  if (engine.keys.all().length === 0) engine.reconfigure(engine.config.planApply(FIRST_DOCUMENTS, key), nowMs);
  engine.keys.add(key);
  return key;
}
