import type { JobQueue } from "../../model/config/job-queue.ts";
import { parseDurationMs } from "../../model/duration.ts";
import { BLOCKAGE_CODES } from "../../model/ending-words.ts";
import { BLOCKAGES } from "../../model/wait-reason.ts";
import type { TimeLimitActions } from "./schemas/queue.ts";

type WaitLimits = JobQueue["spec"]["waitLimits"];

/** AWS's codes for blockages that cannot happen here, such as a role's permissions. */
const OTHER_CODE = /^(CAPACITY|MISCONFIGURATION|ACTION_REQUIRED):/;
const ANY_REASON = "UNDETERMINED";

/** A reason that is one of AWS's codes selects that blockage. Any other text selects them all. */
export function waitLimitsOf(actions: TimeLimitActions): WaitLimits {
  const limits = actions.flatMap(({ reason, maxTimeSeconds }) => {
    const when = BLOCKAGES.find((blockage) => reason.startsWith(BLOCKAGE_CODES[blockage]));
    if (when) return [{ when, cancelAfter: maxTimeSeconds }];
    return OTHER_CODE.test(reason) ? [] : [{ cancelAfter: maxTimeSeconds }];
  });
  return limits.length > 0 ? limits : undefined;
}

export function timeLimitActionsOf(limits: WaitLimits = []): TimeLimitActions {
  return limits.map(({ when, cancelAfter }) => ({
    reason: when ? BLOCKAGE_CODES[when] : ANY_REASON,
    state: "RUNNABLE",
    maxTimeSeconds: Math.ceil(parseDurationMs(cancelAfter) / 1000),
    action: "CANCEL",
  }));
}
