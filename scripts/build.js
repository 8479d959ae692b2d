// Installs and compiles whatever is missing or stale, so that a fresh clone needs only Node.
import { cpSync, existsSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { doomedLinkTo, replaceLink } from "./global-git-install.js";
import { npm, run } from "./run.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const at = (path) => join(root, path);
const changedAt = (path) => (existsSync(at(path)) ? statSync(at(path)).mtimeMs : 0);
const compiler = "node_modules/typescript/bin/tsc";
const stamp = "dist/.built";

function isCompiled() {
  const sources = readdirSync(at("src"), { recursive: true }).map((path) => join("src", path));
  return ["src", "tsconfig.json", ...sources].every((path) => changedAt(path) < changedAt(stamp));
}

function isInstalled() {
  // `prepare` runs inside an install or before packing, and needs at most the compiler.
  if (process.env.npm_lifecycle_event === "prepare") return isCompiled() || existsSync(at(compiler));
  return existsSync(at(compiler)) && changedAt("node_modules/.package-lock.json") >= changedAt("package-lock.json");
}

function compile() {
  rmSync(at("dist"), { recursive: true, force: true });
  run(root, process.execPath, [at(compiler)]);
  cpSync(at("src"), at("dist"), { recursive: true, filter: (path) => !path.endsWith(".ts") });
  writeFileSync(at(stamp), "");
}

const link = doomedLinkTo(root);
if (link) replaceLink(link, root);
if (!isInstalled()) {
  console.error("Installing dependencies. SQLite may compile from source, which takes a minute or two.");
  npm(root, "ci", "--include=dev");
}
if (!isCompiled()) compile();
