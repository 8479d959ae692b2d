// To prepare `npm install --global GIT_URL`, npm runs a second install in a temporary clone, and by mistake makes that
// global too. It replaces the half-installed package with a link to the clone, which is then deleted.
import { cpSync, existsSync, realpathSync, renameSync, rmSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { npm, run } from "./run.js";

/** The global package's path, if npm has just made it a link to this temporary clone. */
export function doomedLinkTo(clone) {
  const { _PACOTE_NO_PREPARE_: preparingGit, npm_config_global_prefix: prefix } = process.env;
  const link = preparingGit && prefix && join(prefix, "lib/node_modules/fairlead");
  return link && existsSync(link) && realpathSync(link) === realpathSync(clone) ? link : undefined;
}

/** Builds a whole package and puts it in the link's place. The first install then finishes as usual. */
export function replaceLink(link, clone) {
  const staging = `${link}.staging`;
  rmSync(staging, { recursive: true, force: true });
  cpSync(clone, staging, { recursive: true, filter: (path) => !["node_modules", ".git"].includes(basename(path)) });
  npm(staging, "ci", "--include=dev", "--ignore-scripts");
  run(staging, process.execPath, ["scripts/build.js"]);
  npm(staging, "prune", "--omit=dev", "--ignore-scripts");
  cpSync(join(staging, "dist"), join(clone, "dist"), { recursive: true });
  unlinkSync(link);
  renameSync(staging, link);
}
