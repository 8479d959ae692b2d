import type { Engine } from "../../engine/engine.ts";
import type { Actor } from "../../model/key.ts";
import { clusterOfPool, gpusOf } from "../../model/node.ts";
import { DISK, type Resources } from "../../model/resources.ts";
import { fields, processText } from "../../model/schema.ts";
import { formatTaint } from "../../model/taints.ts";
import type { NodeStanding } from "../../scheduler/standings.ts";
import type { Services } from "../service/services.ts";
import { amountsOf } from "./amounts.ts";
import { type NodeChange, type NodeRow, nodeChange, nodeList } from "./replies.ts";
import { type Route, route } from "./route.ts";
import { timeOrNull } from "./why-views.ts";

const cordonBody = fields({ reason: processText.min(1).max(1024).optional() });

const IN_A_CLUSTER = { limits: "by the kubelet", containerRuntime: "kubernetes" };

function withExtras(all: Resources): NodeRow["capacity"] {
  const { [DISK]: diskBytes = 0, ...resources } = all.extras ?? {};
  return { ...amountsOf(all), diskBytes, resources };
}

function nodeRowOf(standing: NodeStanding, { localNode, writer }: Services): NodeRow {
  const { info, groups, booked, bookedGpus, pinnedCpus, runningJobs, holds, cordon, otherPods } = standing;
  const cluster = clusterOfPool(info.pool) ?? null;
  return {
    name: info.name,
    cluster,
    nodeGroups: [...groups],
    fleet: writer.engine.fleets.nodes.ownerOf(info) ?? null,
    closed: info.closed ?? null,
    cordon: cordon ? { by: cordon.by, at: cordon.atMs, reason: cordon.reason ?? null } : null,
    capacity: withExtras(info.capacity),
    booked: withExtras(booked),
    otherPods: { count: otherPods.count, ...amountsOf(otherPods) },
    runningJobs,
    holds: holds.map(({ jobId, resources, startsByMs }) => ({
      job: jobId,
      ...amountsOf(resources),
      startsBy: timeOrNull(startsByMs),
    })),
    labels: info.labels,
    taints: (info.taints ?? []).map(formatTaint),
    devices: gpusOf(info).map(({ id, model }) => ({ id, model, booked: (bookedGpus.get(id) ?? 0) / 1000 })),
    cells: (info.cells ?? []).map(({ id, memoryBytes, cores }) => ({
      id,
      memoryBytes,
      cpus: cores.flat().sort((a, b) => a - b),
    })),
    pinnedCpus: [...pinnedCpus],
    ...(cluster === null ? localNode : IN_A_CLUSTER),
  };
}

async function changeNode(
  services: Services,
  actor: Actor,
  name: string,
  change: (engine: Engine, nowMs: number) => string[],
): Promise<NodeChange> {
  const stoppedJobs = await services.writer.runAs(actor, change);
  const { inventory, scheduler } = services.writer.engine;
  const standing = scheduler.standingOf(inventory.nodeMeant(name));
  return { ...nodeRowOf(standing, services), stoppedJobs };
}

function closingRoute(verb: "cordon" | "drain", summary: string): Route {
  return route({
    id: `${verb}Node`,
    method: "POST",
    path: `/nodes/:name/${verb}`,
    summary,
    adminOnly: true,
    body: cordonBody,
    reply: nodeChange,
    handle: ({ services, actor, parameter, body: { reason } }) =>
      changeNode(services, actor, parameter("name"), (engine, atMs) => {
        const cordon = { by: actor.name, atMs, reason };
        if (verb === "drain") return engine.drain(parameter("name"), cordon, atMs);
        engine.cordon(parameter("name"), cordon, atMs);
        return [];
      }),
  });
}

export const NODE_ROUTES: readonly Route[] = [
  route({
    id: "listNodes",
    method: "GET",
    path: "/nodes",
    summary: "Show each node's capacity and what is booked on it",
    reply: nodeList,
    handle: ({ services }) => ({
      nodes: services.writer.engine.scheduler.nodes().map((standing) => nodeRowOf(standing, services)),
    }),
  }),
  closingRoute("cordon", "Start nothing more on a node. Its jobs carry on"),
  closingRoute("drain", "Cordon a node and stop its jobs, which wait again without using up a retry"),
  route({
    id: "uncordonNode",
    method: "POST",
    path: "/nodes/:name/uncordon",
    summary: "Let jobs start on a node again",
    adminOnly: true,
    body: fields({}),
    reply: nodeChange,
    handle: ({ services, actor, parameter }) =>
      changeNode(services, actor, parameter("name"), (engine, nowMs) => {
        engine.cordon(parameter("name"), undefined, nowMs);
        return [];
      }),
  }),
];
