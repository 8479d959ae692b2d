import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { batchClient } from "../support/batch-client.ts";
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

test("a Batch definition's mounts, user, ulimits and shared memory reach the container", async () => {
  const server = await startTestServer();
  const aws = batchClient(server);
  const sourcePath = scratchDirectory(0o755);
  writeFileSync(join(sourcePath, "input"), "mounted\n");
  const sizes = "for path in /dev/shm /fast; do df -m $path | awk 'END { print $2 }'; done";
  await aws.register("real", {
    image: "localhost/busybox:1",
    command: ["sh", "-c", `cat /in/input; touch /in/x 2>/dev/null || echo read-only; id -u; ulimit -n; ${sizes}`],
    user: "1234",
    ulimits: [{ name: "nofile", softLimit: 77, hardLimit: 99 }],
    volumes: [{ name: "in", host: { sourcePath } }],
    mountPoints: [{ sourceVolume: "in", containerPath: "/in", readOnly: true }],
    linuxParameters: { sharedMemorySize: 32, tmpfs: [{ containerPath: "/fast", size: 8 }] },
  });
  const { id } = await server.finished(await aws.submit("real"));
  expect(await server.log(id)).toBe("mounted\nread-only\n1234\n77\n32\n8\n");
});
