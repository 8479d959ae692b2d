import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { sharedServer, shell } from "../support/aws-fixtures.ts";
import { spawnShell } from "../support/aws-shell.ts";
import { awaitFile, scratchDirectory } from "../support/scratch.ts";
import { until } from "../support/server.ts";

const server = sharedServer();

test("aws logs tail --follow shows each line once, of a live job and of one that starts later", async () => {
  const gate = join(scratchDirectory(), "gate");
  const live = await server.submit({ command: shell(`echo one; echo two; ${awaitFile(gate)}; echo three; sleep 600`) });
  await until(async () => (await server.log(live)).includes("two"));

  const script = 'eval "$(fairlead env)"; exec aws logs tail /aws/batch/job --follow --format short';
  const tail = spawnShell(server, script, { PYTHONUNBUFFERED: "1" });
  const exited = once(tail, "exit");
  onTestFinished(async () => {
    tail.kill();
    await exited;
  });
  let [output, errors] = ["", ""];
  tail.stdout.on("data", (chunk) => {
    output += chunk;
  });
  tail.stderr.on("data", (chunk) => {
    errors += chunk;
  });
  const messages = () => [...output.matchAll(/^\S+ (.*)\n/gm)].map(([, message]) => message);
  const shown = (message: string) =>
    until(() => {
      if (tail.exitCode !== null) throw new Error(`aws logs tail exited: ${errors}`);
      return messages().includes(message);
    }, `aws logs tail to show ${message}`);

  await shown("two");
  writeFileSync(gate, "");
  await until(async () => (await server.log(live)).includes("three"));
  await server.finished(await server.submit({ command: ["echo", "four"] }));
  await shown("three");
  await shown("four");

  expect(messages().toSorted()).toEqual(["four", "one", "three", "two"]);
  expect(messages().filter((message) => message !== "four")).toEqual(["one", "two", "three"]);
  expect((await server.ok("GET", `/jobs/${live}`)).status).toBe("RUNNING");
});
