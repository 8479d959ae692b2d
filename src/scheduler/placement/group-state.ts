import type { GuardedField, NodeGroup } from "../../model/config/node-group.ts";
import type { JobShape } from "../../model/job-shape.ts";
import { parseMemory, parseMillis } from "../../model/quantity.ts";
import { dominantFraction, type Resources, shortOf } from "../../model/resources.ts";
import type { Misfit } from "../../model/wait-reason.ts";
import type { NodeState } from "./node-state.ts";

const DEFAULT_CPUS = 1;

export class GroupState {
  readonly name: string;
  nodes: readonly NodeState[] = [];
  enabled = false;
  maxMillis = Number.POSITIVE_INFINITY;
  usedMillis = 0;
  #allowMembers: readonly GuardedField[] = [];
  #defaults: Resources = { cpuMillis: DEFAULT_CPUS * 1000, memoryBytes: 0, gpuMillis: 0 };

  constructor(name: string) {
    this.name = name;
  }

  configure({ state, maxVcpus, allowMembers = [], local }: NodeGroup["spec"], nodes: readonly NodeState[]): void {
    this.nodes = nodes;
    this.enabled = state !== "DISABLED";
    this.maxMillis = Math.round((maxVcpus ?? Number.POSITIVE_INFINITY) * 1000);
    this.#allowMembers = allowMembers;
    this.#defaults = {
      cpuMillis: parseMillis(local?.defaultCpus ?? DEFAULT_CPUS),
      memoryBytes: local?.defaultMemory === undefined ? 0 : parseMemory(local.defaultMemory),
      gpuMillis: 0,
    };
  }

  /** What a job of this shape books here. */
  requestOf(shape: JobShape): Resources {
    return {
      cpuMillis: shape.cpuMillis ?? this.#defaults.cpuMillis,
      memoryBytes: shape.memoryBytes ?? this.#defaults.memoryBytes,
      gpuMillis: shape.gpuMillis,
    };
  }

  /** Why this group could not run the shape even when idle. */
  misfitOf(shape: JobShape): Misfit | undefined {
    const group = this.name;
    if (!this.enabled) return { group, kind: "disabled" };
    const field = shape.guardedFields?.find((guarded) => !this.#allowMembers.includes(guarded));
    if (field) return { group, kind: "notAllowed", field };
    const request = this.requestOf(shape);
    const misfit = this.#nodeMisfitOf(shape, request);
    if (misfit || request.cpuMillis <= this.maxMillis) return misfit;
    return { group, kind: "groupSize", askedMillis: request.cpuMillis, maxMillis: this.maxMillis };
  }

  #nodeMisfitOf(shape: JobShape, request: Resources): Misfit | undefined {
    let misfit: Misfit = { group: this.name, kind: this.nodes.length === 0 ? "noNodes" : "selector" };
    let nearest = Number.POSITIVE_INFINITY;
    for (const node of this.nodes) {
      if (!node.isSelectedBy(shape)) continue;
      const resource = shortOf(request, node.capacity);
      if (!resource) return undefined;
      const overshoot = dominantFraction(request, node.capacity);
      if (overshoot >= nearest) continue;
      nearest = overshoot;
      const [asked, largest] = [request[resource], node.capacity[resource]];
      misfit = { group: this.name, kind: "nodeSize", resource, asked, largest };
    }
    return misfit;
  }
}
