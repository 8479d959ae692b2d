import { standardReasonsOf } from "../model/ending-words.ts";
import type { JobSpec } from "../model/job-spec.ts";
import { type Exit, exitCodeOf } from "../model/outcome.ts";
import { matchesPattern } from "../model/prefix-pattern.ts";

/** Whether an attempt that failed by itself earns another. The first matching rule decides; no match means retry. */
export function shouldRetry(spec: JobSpec, attemptsMade: number, exit: Exit, node: string): boolean {
  if (attemptsMade > (spec.retries ?? 0)) return false;
  const { statusReason, reason } = standardReasonsOf(exit, node);
  // An absent value is matched as empty, so that `*` matches it.
  const matches = (pattern: string | undefined, value: string | number | undefined): boolean =>
    pattern === undefined || matchesPattern(pattern, String(value ?? ""));
  const rule = spec.retryRules?.find(
    ({ onExitCode, onReason, onStatusReason }) =>
      matches(onExitCode, exitCodeOf(exit)) && matches(onReason, reason) && matches(onStatusReason, statusReason),
  );
  return rule?.action !== "EXIT";
}
