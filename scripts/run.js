import { spawnSync } from "node:child_process";

/** Exits if the program fails. Standard output is left to the command that follows, such as `npm pack --json`. */
export function run(directory, program, args, env = process.env) {
  const { status, error } = spawnSync(program, args, { cwd: directory, env, stdio: ["ignore", 2, 2] });
  if (error) console.error(`Cannot run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/** Runs npm on the project in `directory`, even from inside a global install, which hands its own settings down. */
export function npm(directory, ...args) {
  const env = { ...process.env, npm_config_global: "false", npm_config_location: "project" };
  run(directory, "npm", [...args, "--no-audit", "--no-fund", "--prefix", directory], env);
}
