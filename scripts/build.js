// Installs and compiles whatever is missing or stale, so that a fresh clone needs only Node.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const at = (path) => join(root, path);
const changedAt = (path) => (existsSync(at(path)) ? statSync(at(path)).mtimeMs : 0);
const compiler = "node_modules/typescript/bin/tsc";
const stamp = "dist/.built";

function run(program, args, env = process.env) {
  // Standard output is left to the command that follows, such as `npm pack --json`.
  const { status, error } = spawnSync(program, args, { cwd: root, env, stdio: ["ignore", 2, 2] });
  if (error) console.error(`Cannot run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function install() {
  const present = existsSync(at(compiler));
  const current = changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json");
  // `prepare` runs inside an install, which must not start another.
  if (present && (current || process.env.npm_lifecycle_event === "prepare")) return;
  console.error("Installing dependencies. SQLite may compile from source, which takes a minute or two.");
  // `npm install --global GIT_URL` hands its own settings down to this script.
  const env = { ...process.env, npm_config_global: "false", npm_config_location: "project" };
  run("npm", ["ci", "--include=dev", "--no-audit", "--no-fund", "--prefix", root], env);
}

function compile() {
  const sources = readdirSync(at("src"), { recursive: true }).map((path) => join("src", path));
  if (["src", "tsconfig.json", ...sources].every((path) => changedAt(path) < changedAt(stamp))) return;
  rmSync(at("dist"), { recursive: true, force: true });
  run(process.execPath, [at(compiler)]);
  cpSync(at("src"), at("dist"), { recursive: true, filter: (path) => !path.endsWith(".ts") });
  writeFileSync(at(stamp), "");
}

install();
compile();
