import type { JobRequest } from "../../model/job-request.ts";
import { quote } from "../../model/refusal.ts";
import { LONGEST_TEXT_BYTES, MOST_VARIABLES } from "../../model/size-limits.ts";
import { badUsage } from "../flag-values.ts";

/** A job must not inherit the right to submit as its owner, nor the server store the key with it. */
const KEY_VARIABLES = new Set(["FAIRLEAD_ACCESS_KEY_ID", "FAIRLEAD_SECRET_ACCESS_KEY", "FAIRLEAD_DATABASE"]);

export interface Submitter {
  readonly submitter: NonNullable<JobRequest["submitter"]>;
  readonly warnings: readonly string[];
}

function obstacleTo(name: string, value: string): string | undefined {
  if (name === "" || name === "__proto__" || name.includes("=")) return "its name cannot be used";
  return Buffer.byteLength(value) > LONGEST_TEXT_BYTES ? "it is longer than 128 KiB" : undefined;
}

function currentDirectory(): string {
  try {
    return process.cwd();
  } catch {
    throw badUsage("the current directory no longer exists; change to one that does");
  }
}

export function describeSubmitter(variables: NodeJS.Dict<string>): Submitter {
  const warnings: string[] = [];
  const carried: [string, string][] = [];
  for (const [name, value] of Object.entries(variables)) {
    if (value === undefined || KEY_VARIABLES.has(name)) continue;
    const obstacle = obstacleTo(name, value);
    if (obstacle) warnings.push(`the job will not get the variable ${quote(name)}: ${obstacle}`);
    else carried.push([name, value]);
  }
  if (carried.length > MOST_VARIABLES) {
    warnings.push(`the job gets only the first ${MOST_VARIABLES} of this shell's ${carried.length} variables`);
  }
  const environment = Object.fromEntries(carried.slice(0, MOST_VARIABLES));
  return { submitter: { directory: currentDirectory(), environment }, warnings };
}
