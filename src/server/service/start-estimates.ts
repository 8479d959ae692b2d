import type { Engine } from "../../engine/engine.ts";

/** A rehearsal that takes longer than this is reused for a while, so that at most a twentieth of the time goes on them. */
const CHEAP_MS = 50;
const REST_FACTOR = 20;

interface Estimates {
  readonly revision: number;
  readonly reusedUntilMs: number;
  readonly starts: ReadonlyMap<string, number>;
}

const latest = new WeakMap<Engine, Estimates>();

function estimatesOf(engine: Engine, nowMs: number): Estimates {
  const { scheduler } = engine;
  const known = latest.get(engine);
  const beganMs = performance.now();
  if (known && (known.revision === scheduler.revision || beganMs < known.reusedUntilMs)) return known;
  const starts = scheduler.estimateStarts(nowMs);
  const endedMs = performance.now();
  const reusedUntilMs = endedMs + REST_FACTOR * (endedMs - beganMs - CHEAP_MS);
  const estimates = { revision: scheduler.revision, reusedUntilMs, starts };
  latest.set(engine, estimates);
  return estimates;
}

/** When a runnable job, or an array's first child if none runs, should start. Undefined if there is no basis. */
export function estimateStart(engine: Engine, id: string, nowMs: number): number | undefined {
  const runnable = engine.runnableJobOf(id);
  const atMs = runnable === undefined ? undefined : estimatesOf(engine, nowMs).starts.get(runnable);
  return atMs === undefined ? undefined : Math.max(nowMs, atMs);
}
