import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchDirectory } from "../support/scratch.ts";
import { runCli, ServerProcess } from "../support/server-process.ts";

function serverWith(nvidiaSmi: string, args: string[] = []): Promise<ServerProcess> {
  const directory = scratchDirectory();
  writeFileSync(join(directory, "nvidia-smi"), `#!/bin/sh\n${nvidiaSmi}\n`, { mode: 0o755 });
  const env = { PATH: `${directory}:${process.env.PATH}`, CUDA_VISIBLE_DEVICES: undefined };
  const server = new ServerProcess({ args, env });
  onTestFinished(() => server.dispose());
  return server.restart();
}

test("the node offers the GPUs that nvidia-smi lists and the labels that it is given", async () => {
  const args = [
    "--node-label",
    "rack=a=7",
    "--node-label",
    "ssd=",
    "--resource",
    "example.com/licence=2",
    "--disk",
    "1Gi",
  ];
  const server = await serverWith('echo "0, GPU-aa11, Tesla T4"; echo "1, GPU-bb22, Tesla T4"', args);
  expect((await server.ok("GET", "/nodes")).nodes).toMatchObject([
    {
      capacity: { gpus: 2 },
      labels: { rack: "a=7", ssd: "", "nvidia.com/gpu.product": "Tesla-T4" },
      limits: expect.stringMatching(/, pins by (cpuset|CPU affinity)$/),
    },
  ]);
});

test("a failing nvidia-smi is in the server's log, and jobs still run", async () => {
  const server = await serverWith("echo no driver; exit 9");
  expect(await server.cli(["run", "--", "echo", "hello"])).toMatchObject({ code: 0, stdout: "hello\n" });
  expect(server.output).toContain("Found no GPUs, because nvidia-smi failed (9): no driver");
});

test.each([
  ["--resource", "licence", "must be written KEY=VALUE"],
  ["--resource", "licence=2", "DOMAIN/NAME"],
  ["--resource", "example.com/licence=1.5", "not a whole number"],
  ["--resource", "example.com/licence=-1", "not an amount"],
  ["--resource", "cpu=4", "set cpu with --cpus"],
  ["--node-label", "fairlead/x=1", "reserved"],
  ["--disk", "5GB", 'did you mean "5Gi"'],
  ["--gpus", "1.5", "whole number"],
  ["--gpus", "5000", "at most 1024"],
])("serve %s %s is refused before anything is made", async (flag, value, cause) => {
  const data = join(scratchDirectory(), "data");
  const { code, stderr } = await runCli(["serve", "--data", data, "--port", "0", flag, value]);
  expect([code, existsSync(data)]).toEqual([2, false]);
  expect(stderr).toContain(`${flag}: `);
  expect(stderr).toContain(cause);
});
