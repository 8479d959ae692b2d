import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { awaitFile, scratchDirectory } from "../support/scratch.ts";
import { startTestServer, until } from "../support/server.ts";

const linesOf = (path: string) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : []);

test("after kill -9 in the middle of 500 jobs, each has run once with its true exit code and whole log", async () => {
  const server = await startTestServer({ args: ["--cpus", "8"] });
  const cwd = scratchDirectory();
  const [starts, ends] = [join(cwd, "starts"), join(cwd, "ends")];
  // Jobs 200 to 202 end only once the server is dead, and job 203 only once it is back.
  const script = `echo $1 >> starts; echo "first $1"
    case $1 in 20[0-2]) ${awaitFile("down")};; 203) ${awaitFile("up")};; esac
    sleep 0.02; seq 2000 >&2; echo "last $1"; echo $1 >> ends; exit $(($1 % 7))`;
  const submit = (number: number) =>
    server.submit({
      command: ["sh", "-c", script, "job", String(number)],
      workingDir: cwd,
      idempotencyKey: `job-${number}`,
    });

  const ids: string[] = [];
  for (let number = 0; number < 400; number++) ids.push(await submit(number));
  await until(() => linesOf(starts).includes("203"));
  // These are in flight as the server dies: an acknowledged one must stand, and any other is sent again.
  const inFlight = Array.from({ length: 100 }, (_, at) => submit(400 + at).catch(() => undefined));
  await inFlight[10];
  await server.kill();
  const acknowledged = await Promise.all(inFlight);
  writeFileSync(join(cwd, "down"), "");
  await until(() => ["200", "201", "202"].every((number) => linesOf(ends).includes(number)));

  await server.restart();
  for (const [at, id] of acknowledged.entries()) {
    ids.push(await submit(400 + at));
    if (id) expect(ids.at(-1)).toBe(id);
  }
  expect((await server.ok("GET", `/jobs/${ids[203]}`)).status).toBe("RUNNING");
  await server.restart();
  writeFileSync(join(cwd, "up"), "");

  const middle = Array.from({ length: 2000 }, (_, at) => `${at + 1}\n`).join("");
  for (const [number, id] of ids.entries()) {
    const exitCode = number % 7;
    expect(await server.finished(id)).toMatchObject({
      status: exitCode ? "FAILED" : "SUCCEEDED",
      exitCode,
      attempts: 1,
    });
    expect(await server.log(id)).toBe(`first ${number}\n${middle}last ${number}\n`);
  }
  expect(
    linesOf(starts)
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual([...ids.keys()]);
  expect((await server.ok("GET", "/nodes")).nodes[0]).toMatchObject({ runningJobs: 0, booked: { cpus: 0 } });
});

test("killed again and again while it starts jobs, it starts none twice and loses none", async () => {
  const server = await startTestServer();
  const starts = join(scratchDirectory(), "starts");
  const id = await server.submit({ array: 1200, command: ["sh", "-c", 'echo $FAIRLEAD_ARRAY_INDEX >> "$0"', starts] });
  for (let round = 1; round <= 6; round++) {
    await until(() => linesOf(starts).length >= round * 150);
    await server.restart();
  }
  expect((await server.finished(id)).status).toBe("SUCCEEDED");
  expect(
    linesOf(starts)
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual([...Array(1200).keys()]);
});

test("a clean shutdown leaves jobs running, and a stop that was asked for before a crash is carried out", async () => {
  const server = await startTestServer();
  const template = { spec: { terminationGracePeriodSeconds: 1 } };
  const id = await server.submit({ command: ["sh", "-c", "trap '' TERM; echo ready; sleep 300"], template });
  await until(async () => (await server.log(id)) === "ready\n");
  const waiting = server.api("GET", `/jobs/${id}/wait`).catch(() => undefined);
  expect(await server.kill("SIGTERM")).toBe(0);
  await waiting;

  await server.restart();
  expect((await server.ok("GET", `/jobs/${id}`)).status).toBe("RUNNING");
  await server.ok("POST", `/jobs/${id}/cancel`, { reason: "enough" });
  await server.restart();
  expect(await server.finished(id)).toMatchObject({
    status: "FAILED",
    exitCode: 137,
    statusReason: "Terminated by admin: enough",
  });
});
