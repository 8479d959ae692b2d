import type { Launch } from "../../engine/executor.ts";
import { commandLineOf, containerOf } from "../../model/job-spec.ts";
import { splitJobId } from "./attempt-name.ts";
import type { Identity } from "./identity.ts";
import { DEFAULT_PATH } from "./programs.ts";
import type { Request } from "./request.ts";
import { encodeUlimit } from "./ulimits.ts";

/** What a keeper needs to run a plain process. */
export function hostRequest(launch: Launch, identity: Identity): Request {
  const { spec } = launch;
  const commandLine = commandLineOf(spec);
  if (commandLine.length === 0) throw new Error("the job has no command, and a plain process has no entry point");

  const account = Object.entries({ HOME: identity.home, USER: identity.name, LOGNAME: identity.name });
  const environment = new Map([
    ["PATH", DEFAULT_PATH],
    ["SHELL", identity.shell],
    ...account,
    ...Object.entries(launch.environment),
    ...(identity.switched ? account : []),
    ...declaredVariables(launch),
  ]);
  return {
    ...hostAccess(launch, identity, containerOf(spec).workingDir),
    arguments: commandLine,
    environment: Array.from(environment, ([name, value]) => `${name}=${value}`),
    searchPath: environment.get("PATH"),
    ulimits: spec.ulimits?.map(encodeUlimit),
    confined: spec.account !== undefined,
  };
}

/** The variables that a container gets too. A later one overrides an earlier one. */
export function declaredVariables({ spec, variables }: Launch): [string, string][] {
  const declared = (containerOf(spec).env ?? []).map(({ name, value = "" }): [string, string] => [name, value]);
  return [...declared, ...Object.entries(variables)];
}

/** As whom and from where the job uses the machine's files, its output file among them. */
export function hostAccess(launch: Launch, identity: Identity, workingDir: string | undefined): Request {
  return {
    user: identity.switched ? [identity.uid, identity.gid, ...identity.groups] : undefined,
    directory: workingDir ?? identity.home,
    directoryIsOptional: workingDir === undefined,
    output: outputPathOf(launch),
    outputIsFresh: launch.attempt === 1,
  };
}

function outputPathOf({ spec, jobId, arrayIndex, name }: Launch): string | undefined {
  return spec.output?.replace(/%[jax%]/g, (placeholder) => {
    if (placeholder === "%j") return splitJobId(jobId).parentId;
    if (placeholder === "%a") return String(arrayIndex ?? 0);
    return placeholder === "%x" ? name.replaceAll("/", "_") : "%";
  });
}
