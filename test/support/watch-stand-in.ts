import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { KubernetesApi } from "../../src/executors/kubernetes/api.ts";
import { keyOf } from "../../src/executors/kubernetes/mirror.ts";
import { WATCH_TIMING } from "../../src/executors/kubernetes/watch/timing.ts";

export const PODS = "/api/v1/pods";
const NODES = "/api/v1/nodes";
export const QUICK = { ...WATCH_TIMING, firstRetryMs: 5, longestRetryMs: 20, optionalRetryMs: 20, badNamespaceMs: 20 };

export interface Item {
  metadata: { name: string; namespace?: string; uid?: string; [field: string]: unknown };
  [field: string]: unknown;
}

/** One kind's objects, with the history that watches resume from. */
class Collection {
  readonly items = new Map<string, Item>();
  readonly watches = new Set<ServerResponse>();
  /** The query of every request. */
  readonly asked: URLSearchParams[] = [];
  /** Gives the status with which to refuse a request. */
  refuse: (query: URLSearchParams) => number | undefined = () => undefined;
  #history: { version: number; line: string }[] = [];
  #version = 1;
  #oldest = 0;

  get lists() {
    return this.asked.filter((query) => !query.has("watch") && !query.has("continue")).length;
  }

  put(...items: Item[]) {
    for (const item of items) {
      const stored = { ...item, metadata: { uid: "first", ...item.metadata } };
      this.items.set(keyOf(item), stored);
      this.#record("MODIFIED", stored);
    }
  }

  delete(key: string) {
    this.#record("DELETED", this.items.get(key));
    this.items.delete(key);
  }

  /** Gives its version. */
  bookmark() {
    this.#record("BOOKMARK");
    return String(this.#version);
  }

  /** Makes changes that no watch will ever show. */
  expireAfter(change: () => void) {
    const watches = this.silence();
    change();
    this.#history = [];
    this.#oldest = ++this.#version;
    for (const watch of watches) watch.end();
  }

  drop() {
    for (const watch of this.silence()) watch.destroy();
  }

  /** The open watches stay open, and get nothing more. */
  silence() {
    const watches = [...this.watches];
    this.watches.clear();
    return watches;
  }

  serve(query: URLSearchParams, reply: ServerResponse) {
    this.asked.push(query);
    const refusal = this.refuse(query);
    if (refusal) return answer(reply, refusal, { message: `refused with ${refusal}` });
    if (query.has("watch")) return this.#watch(Number(query.get("resourceVersion")), reply);
    const from = Number(query.get("continue"));
    const to = from + Number(query.get("limit"));
    const metadata = { resourceVersion: String(this.#version), continue: to < this.items.size ? String(to) : "" };
    answer(reply, 200, { metadata, items: [...this.items.values()].slice(from, to) });
  }

  #watch(from: number, reply: ServerResponse) {
    if (from < this.#oldest) return void reply.end(`${JSON.stringify({ type: "ERROR", object: { code: 410 } })}\n`);
    reply.flushHeaders();
    for (const { version, line } of this.#history) if (version > from) reply.write(line);
    this.watches.add(reply.on("close", () => this.watches.delete(reply)));
  }

  #record(type: string, item?: Item) {
    const version = ++this.#version;
    const object = { ...item, metadata: { ...item?.metadata, resourceVersion: String(version) } };
    const line = `${JSON.stringify({ type, object })}\n`;
    this.#history.push({ version, line });
    for (const watch of this.watches) watch.write(line);
  }
}

function answer(reply: ServerResponse, status: number, body: object) {
  reply.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** As much of an API server as watching needs, on loopback, with faults on demand. It ends with the test. */
export class WatchStandIn {
  readonly api = new KubernetesApi("");
  /** Any other does not exist. */
  readonly namespaces = new Map<string, { isTerminating?: boolean; isHidden?: boolean; isBarred?: boolean }>();
  readonly #collections = new Map<string, Collection>();
  readonly #server = createServer((request, reply) => this.#serve(request, reply));
  #port = 0;
  readonly pods = this.install(PODS);
  readonly nodes = this.install(NODES);

  static async start() {
    const standIn = new WatchStandIn();
    await standIn.listen();
    const directory = mkdtempSync(join(tmpdir(), "fairlead-stand-in-"));
    const cluster = { server: `http://127.0.0.1:${standIn.#port}`, "insecure-skip-tls-verify": true };
    const config = {
      "current-context": "test",
      clusters: [{ name: "test", cluster }],
      users: [{ name: "test", user: { token: "dummy" } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    };
    writeFileSync(join(directory, "config"), JSON.stringify(config));
    vi.stubEnv("KUBECONFIG", join(directory, "config"));
    onTestFinished(() => {
      standIn.stop();
      standIn.api.close();
      rmSync(directory, { recursive: true });
    });
    return standIn;
  }

  install(path: string) {
    const collection = new Collection();
    this.#collections.set(path, collection);
    return collection;
  }

  /** On the same port as before. */
  async listen() {
    await once(this.#server.listen(this.#port, "127.0.0.1"), "listening");
    this.#port = (this.#server.address() as AddressInfo).port;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  async #serve(request: IncomingMessage, reply: ServerResponse) {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://127.0.0.1");
    const collection = this.#collections.get(pathname);
    if (collection) return collection.serve(searchParams, reply);
    if (request.method === "POST") {
      const { namespace } = JSON.parse(Buffer.concat(await request.toArray()).toString()).spec.resourceAttributes;
      return answer(reply, 201, { status: { allowed: !this.namespaces.get(namespace)?.isBarred } });
    }
    const namespace = this.namespaces.get(pathname.replace("/api/v1/namespaces/", ""));
    if (!namespace || namespace.isHidden) return answer(reply, namespace ? 403 : 404, { message: "no" });
    answer(reply, 200, { metadata: { deletionTimestamp: namespace.isTerminating && "2026-01-01T00:00:00Z" } });
  }
}
