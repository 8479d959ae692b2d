import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { request as requestOverTls } from "node:https";
import { BatchClient, DescribeJobQueuesCommand } from "@aws-sdk/client-batch";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { batchClient } from "../support/batch-client.ts";
import { anyBodies, BATCH_JOBS, FILES, type Hostile, NATIVE_DOCUMENTS, NATIVE_JOBS } from "../support/hostile-input.ts";
import { scratchDirectory } from "../support/scratch.ts";
import { startTestServer, type TestServer, until } from "../support/server.ts";
import type { Key } from "../support/server-process.ts";
import { writeCertificate } from "../support/webhook.ts";

const MIB = 2 ** 20;
const env = { NODE_OPTIONS: "--max-old-space-size=512" };
/** No node has so many CPUs, so it waits. */
const WAITING = { command: ["true"], cpus: 1000 };

let server: TestServer;
beforeAll(async () => {
  server = await startTestServer({ shared: true, env });
});
afterAll(() => server.dispose());

/** A member cannot have the server's own account. */
const user = process.getuid?.() === 65534 ? "daemon" : "nobody";
const member = (name: string, shares = [name]): Promise<Key> => server.ok("POST", "/keys", { name, shares, user });

async function stillWorks() {
  expect((await server.finished(await server.submit({ command: ["true"] }))).status).toBe("SUCCEEDED");
}

async function refusesAll(cases: Hostile[], send: (bytes: Buffer) => Promise<string>) {
  for (const { name, text, says } of cases) {
    const message = await send(Buffer.from(text()));
    expect.soft(message.slice(0, 500), name).toMatch(says);
    expect.soft(message.length, name).toBeLessThan(20_000);
  }
  await stillWorks();
}

/** Sends the head of a request whose body never comes. */
function announce(path: string, bytes: number, headers: Record<string, string>) {
  const outgoing = request(server.admin.endpoint + path, {
    method: "POST",
    agent: false,
    headers: { ...headers, "content-length": bytes },
  });
  outgoing.on("error", () => undefined).flushHeaders();
  return outgoing;
}
const bearer = (key: Key) => ({ authorization: `Bearer ${key.accessKeyId}:${key.secretAccessKey}` });

describe("with a heap of 512 MiB", () => {
  const native = (path: string) => async (bytes: Buffer) => {
    const { status, body } = await server.api("POST", path, bytes);
    expect([400, 413]).toContain(status);
    return body.error.message;
  };

  test("the native API refuses input past each limit, and the worst inside them", async () => {
    // The server hangs up on a body that is too large, and this client would still be writing.
    await refusesAll([...anyBodies(4 * MIB).slice(1), ...NATIVE_JOBS], native("/jobs"));
    await refusesAll(NATIVE_DOCUMENTS, native("/apply"));
    for (const bytes of [4 * MIB + 1, 2 ** 40]) {
      const [reply] = await once(announce("/api/v1/jobs", bytes, bearer(server.admin)), "response");
      expect([reply.statusCode, String(await reply.toArray())]).toEqual([413, expect.stringContaining("4 MiB")]);
    }
  });

  test("so does the AWS API", () =>
    refusesAll([...anyBodies(4 * MIB), ...BATCH_JOBS], async (bytes) => {
      const { status, body } = await batchClient(server).attempt("SubmitJob", bytes);
      expect([status, body.__type]).toEqual([400, "ClientException"]);
      return body.message;
    }));

  test("so does the webhook", async () => {
    const { cert, serveArgs } = writeCertificate(scratchDirectory());
    await server.restart(serveArgs);
    const { port, validatePath } = (await server.ok("POST", "/webhook")).webhook;
    await refusesAll(anyBodies(8 * MIB), async (bytes) => {
      const options = { method: "POST", ca: readFileSync(cert), headers: { "content-length": bytes.length } };
      const outgoing = requestOverTls(`https://127.0.0.1:${port}${validatePath}`, options);
      if (bytes.length > 8 * MIB) outgoing.flushHeaders();
      else outgoing.end(bytes);
      const [reply] = await once(outgoing, "response");
      const { message } = JSON.parse(String(await reply.toArray()));
      outgoing.destroy();
      return message;
    });
  });

  test("so does the command line", () =>
    refusesAll(FILES, async (input) => {
      const { code, stderr } = await server.cli(["apply", "-f", "-"], { input, env });
      expect(code, stderr.slice(0, 500)).toBe(2);
      return stderr;
    }));

  test("bodies that never arrive use up only their own key's room, and give it back", async () => {
    const slow = await member("slow");
    const padded = Buffer.from(`{}${" ".repeat(MIB)}`);
    const statusOf = async (key: Key) => (await server.api("POST", "/jobs/forecast", padded, key)).status;
    // A server that is not root runs no member's jobs, and says that first.
    const usual = process.getuid?.() === 0 ? 400 : 403;
    expect(await statusOf(slow)).toBe(usual);
    const stalled = Array.from({ length: 8 }, () => announce("/api/v1/jobs", 4 * MIB, bearer(slow)));
    await until(async () => (await statusOf(slow)) === 429);
    expect(await statusOf(server.admin)).toBe(400);
    for (const outgoing of stalled) outgoing.destroy();
    await until(async () => (await statusOf(slow)) === usual);
  });

  test("work is refused before the heap is full, while small shares go on, and a restart loads it all", async () => {
    const hog = await startTestServer({ env: { NODE_OPTIONS: "--max-old-space-size=192" } });
    const large = (at: number) => ({ ...WAITING, share: "hog", command: Array(8).fill(`${at}`.padEnd(120_000)) });
    await hog.submit({ ...WAITING, share: "hog", array: 200 });
    let at = 0;
    const { status, body } = await until(async () => {
      const reply = await hog.api("POST", "/jobs", large(at++));
      return reply.status !== 200 && reply;
    });
    expect([status, body.error.message]).toEqual([503, expect.stringContaining("memory is too full")]);
    expect(at).toBeGreaterThan(5);
    expect((await hog.finished(await hog.submit({ command: ["true"], share: "small" }))).status).toBe("SUCCEEDED");
    await hog.restart();
    expect(await hog.jobs("share=hog")).toHaveLength(at);
  });
});

describe("with low limits", () => {
  beforeAll(() => server.restart(["--max-jobs-per-share", "10"]));

  test("a share's unfinished jobs stop at the limit, however they arrive", async () => {
    const job = { ...WAITING, share: "full" };
    const first = { ...job, array: 6, idempotencyKey: "first" };
    const id = await server.submit(first);
    expect((await server.api("POST", "/jobs", { ...job, array: 5 })).body.error).toMatchObject({
      code: "conflict",
      message: expect.stringContaining("full has 6 unfinished jobs in queue default, and 5 more would pass the limit"),
    });
    const together = await Promise.all(Array.from({ length: 9 }, () => server.api("POST", "/jobs", job)));
    expect(together.filter(({ status }) => status === 200)).toHaveLength(4);
    expect(await server.ok("POST", "/jobs", first)).toMatchObject({ id, duplicate: true });

    const batch = batchClient(server);
    await batch.register("plain");
    await expect(batch.submit("plain", { shareIdentifier: "full" })).rejects.toThrow(/ClientException.*limit of 10/);
    await server.submit({ ...WAITING, share: "other" });
    await server.ok("POST", `/jobs/${id}:0/cancel`);
    await server.submit(job);
  });

  test.runIf(process.getuid?.() === 0)(
    "the shares under a member's prefix count as one, after a restart too",
    async () => {
      const lab = await member("lab", ["lab-*"]);
      const id = await server.submit({ ...WAITING, share: "lab-a", array: 6 }, lab);
      await server.restart();
      await server.submit({ ...WAITING, share: "lab-b", array: 4 }, lab);
      await expect(server.submit({ ...WAITING, share: "lab-c" }, lab)).rejects.toThrow(
        "under lab-* have 10 unfinished",
      );
      await server.ok("POST", `/jobs/${id}/cancel`);
      await server.submit({ ...WAITING, share: "lab-c" }, lab);
    },
  );

  test("a key is throttled on both APIs, but not by those who only know its id", async () => {
    const [named, loud] = [await member("named"), await member("loud")];
    await server.restart(["--max-requests-per-second", "1"]);
    const batch = batchClient(server);
    const list = (key: Key) => batch.attempt("DescribeJobQueues", {}, { key });
    const forged = { ...named, secretAccessKey: "a guess" };
    for (let tries = 0; tries < 10; tries++) {
      expect((await list(forged)).status).toBe(403);
      expect((await server.api("GET", "/whoami", undefined, forged)).status).toBe(401);
    }
    expect([(await list(named)).status, (await list(named)).status]).toEqual([200, 200]);

    const refusedOf = async <Reply extends { status: number }>(send: () => Promise<Reply>) =>
      (await Promise.all(Array.from({ length: 20 }, send))).find(({ status }) => status === 429);
    const reply = await refusedOf(() => fetch(`${server.admin.endpoint}/api/v1/whoami`, { headers: bearer(loud) }));
    expect(reply?.headers.get("retry-after")).toBe("1");
    expect((await reply?.json())?.error).toMatchObject({ code: "throttled", message: expect.stringContaining("loud") });
    expect((await refusedOf(() => list(loud)))?.body.__type).toBe("TooManyRequestsException");

    const { accessKeyId, secretAccessKey } = loud;
    const options = { endpoint: server.admin.endpoint, region: "eu-west-1", maxAttempts: 20 };
    const sdk = new BatchClient({ ...options, credentials: { accessKeyId, secretAccessKey } });
    await until(async () => ((await sdk.send(new DescribeJobQueuesCommand({}))).$metadata.attempts ?? 0) > 1);
    await server.restart([]);
  });
});
