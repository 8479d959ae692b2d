import { spawn } from "node:child_process";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { outputOf, type ServerProcess } from "./server-process.ts";

const BIN = fileURLToPath(new URL("../../bin/fairlead.js", import.meta.url));
const PROGRAMS = fileURLToPath(new URL("../clients/programs", import.meta.url));

export type Variables = Record<string, string>;

/** The conda prefix that the suite's script names. A bare `vitest run` stops here, before any client can leave. */
export function condaPrefix(variable = "FAIRLEAD_TEST_AWS_CLIENTS"): string {
  const prefix = process.env[variable];
  const offline = Object.keys(networkInterfaces()).every((name) => name === "lo");
  if (!prefix || !offline) throw new Error("run this through `npm run test:clients` or `npm run test:opentofu`");
  return prefix;
}

/** Runs `script` in a user's bash that has `fairlead`, the AWS clients, and test/clients/programs as $PROGRAMS. */
export function spawnShell(server: ServerProcess, script: string, variables: Variables = {}) {
  const env = {
    ...process.env,
    PATH: `${join(condaPrefix(), "bin")}:${process.env.PATH}`,
    FAIRLEAD_DATA: server.dataDirectory,
    PROGRAMS,
    ...variables,
  };
  const fairlead = `fairlead() { '${process.execPath}' '${BIN}' "$@"; }`;
  return spawn("bash", ["-euo", "pipefail", "-c", `${fairlead}\n${script}`], { env });
}

export const runShell = (...args: Parameters<typeof spawnShell>) => outputOf(spawnShell(...args));

/** The JSON that a script prints. Throws if it fails. */
export async function jsonFromShell(...args: Parameters<typeof spawnShell>) {
  const { code, stdout, stderr } = await runShell(...args);
  if (code !== 0) throw new Error(`the script exited with ${code}:\n${stderr}\n${stdout}`);
  return JSON.parse(stdout);
}
