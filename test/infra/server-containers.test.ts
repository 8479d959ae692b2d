import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { awaitFile, scratchDirectory } from "../support/scratch.ts";
import { startTestServer, until } from "../support/server.ts";

const image = "localhost/busybox:1";

test("fairlead run runs a real podman container, and gives its output and exit code", async () => {
  const server = await startTestServer();
  const script = 'test -e /run/.containerenv && echo "$GREETING from attempt $FAIRLEAD_ATTEMPT$SHELL_ONLY"; exit 3';
  const result = await server.cli(["run", "--image", image, "--env", "GREETING=hello", "--", "sh", "-c", script], {
    env: { SHELL_ONLY: "!" },
  });
  expect(result).toMatchObject({ code: 3, stdout: "hello from attempt 1\n" });
});

test("a container outlives a killed server", async () => {
  const server = await startTestServer();
  const path = scratchDirectory();
  const template = {
    spec: {
      volumes: [{ name: "gate", hostPath: { path } }],
      containers: [{ volumeMounts: [{ name: "gate", mountPath: "/gate" }] }],
    },
  };
  const id = await server.submit({
    image,
    template,
    command: ["sh", "-c", `echo before; ${awaitFile("/gate/open")}; echo after; exit 5`],
  });
  await until(async () => (await server.log(id)) === "before\n");
  await server.kill();
  writeFileSync(join(path, "open"), "");
  await server.restart();
  expect(await server.finished(id)).toMatchObject({ exitCode: 5, attempts: 1 });
  expect(await server.log(id)).toBe("before\nafter\n");
});
