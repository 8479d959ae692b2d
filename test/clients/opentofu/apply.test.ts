import { spawn } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { condaPrefix } from "../../support/aws-shell.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { startTestServer, type TestServer } from "../../support/server.ts";
import { outputOf } from "../../support/server-process.ts";

/** The port that main.tf names. */
const PORT = "4599";
/** The provider sleeps 30 s at each step on a queue. */
const TIMEOUT_MS = 900_000;

/** A `tofu` that works offline on a copy of main.tf. It gives the output, and fails the test unless it exits with 0. */
function tofuFor({ admin }: TestServer) {
  const prefix = condaPrefix("FAIRLEAD_TEST_OPENTOFU");
  const cwd = scratchDirectory();
  copyFileSync(join(process.env.FAIRLEAD_DATASETS ?? "", "terraform/main.tf"), join(cwd, "main.tf"));
  writeFileSync(join(cwd, "tofurc"), `provider_installation {\n filesystem_mirror { path = "${prefix}/plugins" }\n}\n`);
  const env = {
    ...process.env,
    TF_CLI_CONFIG_FILE: join(cwd, "tofurc"),
    AWS_ACCESS_KEY_ID: admin.accessKeyId,
    AWS_SECRET_ACCESS_KEY: admin.secretAccessKey,
  };
  return async (...args: string[]) => {
    const child = spawn(join(prefix, "bin/tofu"), [...args, "-no-color", "-input=false"], { cwd, env });
    const { code, stdout, stderr } = await outputOf(child);
    expect(code, `tofu ${args.join(" ")}\n${stdout}\n${stderr}`).toBe(0);
    return stdout;
  };
}

test("OpenTofu applies, updates and destroys, and plans nothing in between", { timeout: TIMEOUT_MS }, async () => {
  const server = await startTestServer({ args: ["--port", PORT, "--ignore-images"] });
  const tofu = tofuFor(server);
  const paths = ["SchedulingPolicy/fair", "NodeGroup/spot", "JobQueue/main"];
  const natively = () => Promise.all(paths.map((path) => server.api("GET", `/config/${path}`)));
  await tofu("init");

  for (const v of [1, 2]) {
    const changes = v === 1 ? "4 added, 0 changed, 0 destroyed" : "0 added, 4 changed, 0 destroyed";
    expect(await tofu("apply", "-auto-approve", `-var=v=${v}`)).toContain(changes);
    expect(await tofu("plan", "-detailed-exitcode", `-var=v=${v}`)).toContain("No changes.");

    expect((await natively()).map(({ body }) => body.documents[0].spec)).toMatchObject([
      { computeReservation: 25 * v },
      { maxVcpus: 16 * v },
      { priority: v, schedulingPolicy: "fair", nodeGroups: ["spot"] },
    ]);
    const id = await server.submit({ queue: "main", share: "teamA1", definition: "hello" });
    expect((await server.finished(id)).status).toBe("SUCCEEDED");
    expect(await server.log(id)).toBe(`hi ${v}\n`);
  }

  expect(await tofu("destroy", "-auto-approve", "-var=v=2")).toContain("4 destroyed");
  expect((await natively()).map(({ status }) => status)).toEqual([404, 404, 404]);
  expect((await server.api("POST", "/jobs", { definition: "hello" })).body).toHaveProperty("error");
});
