import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:https";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { V1Pod } from "@kubernetes/client-node";
import { Cluster, JOBS_NAMESPACE } from "../test/kubernetes/support/cluster.ts";
import { createFakeNodes } from "../test/kubernetes/support/fake-nodes.ts";
import { writeKubeconfig } from "../test/kubernetes/support/kubeconfig.ts";
import { abandon, groupWithQueue } from "../test/kubernetes/support/placing.ts";
import { policy, queue } from "../test/support/documents.ts";
import { ServerProcess, until } from "../test/support/server-process.ts";
import { inParallel, rateOf, rateRow, row, spread } from "./report.ts";

const NODES = 1000;
const ARRAYS = 100;
const ARRAY_SIZE = 1000;
const SHARES = 8;
/** With the rounds, these fill the nodes' 8,000 CPUs. */
const WARM_UP_PODS = 500;
const PODS_A_ROUND = 1500;
const ROUNDS = 5;
const CONNECTIONS = 32;
const ROUND_TIMEOUT_MS = 300_000;
/** kube-scheduler writes its events after the bindings, and that must not fall into the other side's time. */
const SETTLE_MS = 1500;
const PODS = `/api/v1/namespaces/${JOBS_NAMESPACE}/pods`;

const commas = (count: number): string => count.toLocaleString("en-US");
const groupCappedAt = (maxVcpus: number): object =>
  groupWithQueue("bench", { namespace: JOBS_NAMESPACE, requestMemory: 1 }, { maxVcpus })[0] as object;

/** Resolves once `count` pods have been bound after that version. */
async function seeBound(cluster: Cluster, count: number, after: string): Promise<void> {
  const accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
  const headers = { accept, authorization: `Bearer ${cluster.login.token}` };
  const options = { headers, ca: readFileSync(cluster.caFile), signal: AbortSignal.timeout(ROUND_TIMEOUT_MS) };
  // A busy API server ends a watch that falls a few events behind.
  for (let bound = 0, version = after; ; ) {
    const url = `${cluster.url}${PODS}?watch=true&fieldSelector=spec.nodeName!%3D&resourceVersion=${version}`;
    const [events] = await once(get(url, options), "response");
    for await (const line of createInterface(events)) {
      const { type, object } = JSON.parse(line);
      if (type !== "ADDED" && type !== "MODIFIED") throw new Error(`the watch of bound pods sent ${line}`);
      if (type === "ADDED" && ++bound === count) return void events.on("error", () => {}).destroy();
      version = object.metadata.resourceVersion;
    }
  }
}

/** Pods bound a second, from the start of `cause`. */
async function bindingRate(cluster: Cluster, count: number, cause: () => Promise<unknown>): Promise<number> {
  const { resourceVersion } = (await cluster.ok("GET", `${PODS}?limit=1`)).metadata;
  const rate = await rateOf(count, () => Promise.all([seeBound(cluster, count, resourceVersion), cause()]));
  await sleep(SETTLE_MS);
  return rate;
}

/** A stored pod without what the API server and kube-scheduler added, so that the peer sends no more than Fairlead. */
function asSent({ metadata: { name, labels, annotations } = {}, spec }: V1Pod): object {
  const { restartPolicy, affinity, automountServiceAccountToken, enableServiceLinks, containers = [] } = spec ?? {};
  return {
    metadata: { name, labels, annotations },
    spec: {
      restartPolicy,
      affinity,
      automountServiceAccountToken,
      enableServiceLinks,
      shareProcessNamespace: spec?.shareProcessNamespace,
      containers: containers.map(({ name, image, command, env, resources }) => ({
        name,
        image,
        command,
        env,
        resources,
      })),
    },
  };
}

function createAll(cluster: Cluster, pods: object[]): Promise<void> {
  return inParallel(pods.length, CONNECTIONS, async (number) => {
    const { status, body } = await cluster.request("POST", PODS, pods[number], cluster.login.token);
    if (status !== 201) throw new Error(`the bare client got ${status}: ${body.message}`);
  });
}

/** So that the server takes no CPU from its peer. */
async function whileFrozen<Result>({ pid }: ServerProcess, work: () => Promise<Result>): Promise<Result> {
  process.kill(pid as number, "SIGSTOP");
  return work().finally(() => process.kill(pid as number, "SIGCONT"));
}

async function queueJobs(server: ServerProcess): Promise<string[]> {
  const jobQueue = queue("bench", { nodeGroups: ["bench"], schedulingPolicy: "bench" });
  await server.apply(policy("bench"), groupCappedAt(0), jobQueue);
  await until(async () => (await server.ok("GET", "/nodes")).nodes.length > NODES);
  const ids = [];
  for (let at = 0; at < ARRAYS; at++) {
    ids.push(
      await server.submit({ queue: "bench", share: `team${at % SHARES}`, command: ["true"], array: ARRAY_SIZE }),
    );
  }
  return ids;
}

/** Asks etcd itself, and not the API server. */
async function countKeys({ etcdUrl }: Cluster, directory: string): Promise<number> {
  const body = JSON.stringify({ key: btoa(`${directory}/`), range_end: btoa(`${directory}0`), count_only: true });
  const reply = await fetch(`${etcdUrl}/v3/kv/range`, { method: "POST", body });
  return Number(((await reply.json()) as { count?: string }).count ?? 0);
}

async function checkEtcd(server: ServerProcess, cluster: Cluster, arrays: string[]): Promise<void> {
  const summaries = await Promise.all(arrays.map(async (id) => (await server.ok("GET", `/jobs/${id}`)).array));
  const [started, queued] = ["STARTING", "RUNNABLE"].map((status) =>
    summaries.reduce((sum, { statusSummary }) => sum + (statusSummary[status] ?? 0), 0),
  );
  const stored = await countKeys(cluster, "/registry/pods");
  if (stored !== started || started + queued !== ARRAYS * ARRAY_SIZE) {
    throw new Error(`etcd holds ${stored} pods, for ${started} started and ${queued} queued jobs`);
  }
  const others = (await countKeys(cluster, "/registry")) - (await countKeys(cluster, "/registry/events")) - stored;
  row("Pods in etcd", `${commas(stored)}, for ${commas(started)} jobs started and ${commas(queued)} still queued`);
  row("Its other keys, but for events", `${commas(others)}, with the ${commas(NODES)} nodes`);
}

async function checkAlike(...clusters: [Cluster, Cluster]): Promise<void> {
  const specsIn = async (cluster: Cluster): Promise<unknown> =>
    (await cluster.pods(JOBS_NAMESPACE)).map(({ spec }: V1Pod) => spec);
  if (!isDeepStrictEqual(await specsIn(clusters[0]), await specsIn(clusters[1]))) {
    throw new Error("the bare client's pods differ from Fairlead's; bring asSent up to date");
  }
}

async function compare(server: ServerProcess, cluster: Cluster, twin: Cluster): Promise<void> {
  const arrays = await queueJobs(server);
  const copied = new Set<string | undefined>();
  const round = async (count: number): Promise<number[]> => {
    const ours = await bindingRate(cluster, count, () => server.apply(groupCappedAt(copied.size + count)));
    const fresh = (await cluster.pods(JOBS_NAMESPACE)).filter(({ metadata }: V1Pod) => !copied.has(metadata?.name));
    for (const { metadata } of fresh) copied.add(metadata.name);
    const copies = fresh.map(asSent);
    return [ours, await whileFrozen(server, () => bindingRate(twin, count, () => createAll(twin, copies)))];
  };
  await round(WARM_UP_PODS);
  const rates: number[][] = [];
  for (let at = 0; at < ROUNDS; at++) rates.push(await round(PODS_A_ROUND));
  const [ours, peer] = [0, 1].map((side) => rates.map((pair) => pair[side]));
  row(`A bare client, ${CONNECTIONS} calls at a time`, spread(peer, "/s"));
  rateRow("Fairlead", ours, peer);
  await checkAlike(cluster, twin);
  await checkEtcd(server, cluster, arrays);
}

/** Each side has a cluster of its own, so that both meet the same pods on the same nodes in every round. */
async function podBinding(): Promise<void> {
  const jobs = commas(ARRAYS * ARRAY_SIZE);
  console.log(
    `Pods bound on ${commas(NODES)} nodes, with ${jobs} jobs queued; ${ROUNDS} rounds of ${commas(PODS_A_ROUND)}`,
  );
  const [cluster, twin] = await Promise.all([Cluster.start(), Cluster.start({ name: "twin" })]);
  const server = new ServerProcess({ env: { KUBECONFIG: writeKubeconfig([cluster.login]) } });
  try {
    await Promise.all([cluster, twin].map((each) => createFakeNodes(each, NODES)));
    await compare(await server.restart(), cluster, twin);
  } finally {
    await abandon(server);
    await Promise.all([cluster.stop(), twin.stop()]);
  }
}

await podBinding();
