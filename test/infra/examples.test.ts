import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/guides.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { outputOf, runCli } from "../support/server-process.ts";

test("systemd finds nothing wrong with the unit", async () => {
  const unit = join(ROOT, "deploy/fairlead.service");
  const verdict = await outputOf(spawn("systemd-analyze", ["verify", "--recursive-errors=no", unit]));
  expect(verdict).toEqual({ code: 0, stdout: "", stderr: "" });
});

test("the script that made the example's trace makes another like it, which replays", async () => {
  const example = (name: string) => join(ROOT, "examples/traces", name);
  const { code, stdout, stderr } = await outputOf(spawn(example("record.sh")));
  expect(code, stderr).toBe(0);
  const sharesOf = (trace: string) => trace.split("\n").map((line) => line.split(",")[4]);
  expect(sharesOf(stdout).sort()).toEqual(sharesOf(readFileSync(example("teams.csv"), "utf8")).sort());

  const trace = join(scratchDirectory(), "again.csv");
  writeFileSync(trace, stdout);
  const replay = await runCli(["simulate", trace, "--cpus", "8", "--config", example("weights.yaml"), "--json"]);
  expect(JSON.parse(replay.stdout)).toMatchObject({ jobs: 165, skipped: 0 });
});
