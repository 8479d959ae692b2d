import type { Catalog } from "../model/config/catalog.ts";
import { DEFAULT_PROFILE, type PlacementProfile } from "../model/config/placement-profile.ts";
import type { SchedulingPolicy } from "../model/config/scheduling-policy.ts";
import { type Cordon, LOCAL_POOL, type NodeInfo } from "../model/node.ts";
import { FairSharePolicy } from "./fair-share/policy.ts";
import { Endings } from "./placement/endings.ts";
import { GroupState } from "./placement/group-state.ts";
import { Neighbours } from "./placement/neighbours.ts";
import { NodeState } from "./placement/node-state.ts";
import { Profile } from "./placement/profile.ts";
import { overcommitOf } from "./placement/site.ts";
import { QueueState } from "./queue-state.ts";
import type { QueuedJob } from "./queued-job.ts";

function obtain<State>(states: Map<string, State>, name: string, make: new (name: string) => State): State {
  let state = states.get(name);
  if (!state) {
    state = new make(name);
    states.set(name, state);
  }
  return state;
}

/**
 * The queues, groups and nodes, by name. Their books outlast their configuration,
 * because attempts may still be ending on one that has been deleted.
 */
export class Cluster {
  readonly neighbours = new Neighbours();
  readonly #queues = new Map<string, QueueState>();
  readonly #groups = new Map<string, GroupState>();
  readonly #nodes = new Map<string, NodeState>();
  /** By document, so that a queue can tell whether its policy has changed. */
  readonly #policies = new WeakMap<SchedulingPolicy, FairSharePolicy>();
  /** The configured queues, by falling priority. */
  tiers: readonly (readonly QueueState[])[] = [];
  keepsScores = true;
  configuredGroups: readonly GroupState[] = [];

  queue(name: string): QueueState {
    return obtain(this.#queues, name, QueueState);
  }

  group(name: string): GroupState {
    return obtain(this.#groups, name, GroupState);
  }

  node(name: string): NodeState {
    return obtain(this.#nodes, name, NodeState);
  }

  get queues(): Iterable<QueueState> {
    return this.#queues.values();
  }

  get nodes(): Iterable<NodeState> {
    return this.#nodes.values();
  }

  configure(catalog: Catalog, nodes: readonly NodeInfo[], cordons: ReadonlyMap<string, Cordon>): void {
    for (const node of this.#nodes.values()) node.describe(undefined);
    for (const info of nodes) this.node(info.name).describe(info, cordons.get(info.name));
    const localNodes = nodes.filter(({ pool }) => pool === LOCAL_POOL).map(({ name }) => this.node(name));

    this.configuredGroups = [...catalog.NodeGroup].map(([name, { spec }]) => {
      const profile = catalog.PlacementProfile.get(spec.placementProfile ?? DEFAULT_PROFILE) as PlacementProfile;
      this.group(name).configure(spec, localNodes, new Profile(profile));
      this.group(name).keepsScores = this.keepsScores;
      this.group(name).endings = spec.maxVcpus === undefined ? undefined : new Endings();
      return this.group(name);
    });
    this.neighbours.recount();

    const overcommits = new Set([...catalog.NodeGroup.values()].map(({ spec }) => overcommitOf(spec).cpu));
    const tiers = new Map<number, QueueState[]>();
    for (const [name, { spec }] of [...catalog.JobQueue].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const queue = this.queue(name);
      const policy =
        spec.schedulingPolicy === undefined ? undefined : catalog.SchedulingPolicy.get(spec.schedulingPolicy);
      const groups = spec.nodeGroups.map((group) => this.group(group));
      queue.configure(spec, policy && this.#policyOf(policy), groups);
      queue.endings = policy?.spec.computeReservation ? new Endings() : undefined;
      queue.amidOvercommit = overcommits.size > 1;
      tiers.set(queue.priority, [...(tiers.get(queue.priority) ?? []), queue]);
    }
    this.tiers = [...tiers].sort(([a], [b]) => b - a).map(([, queues]) => queues);
  }

  /** Takes over whose turn it is, and who keeps a hold, from the same queue of another cluster. */
  adoptTurns(original: QueueState, copies: ReadonlyMap<QueuedJob, QueuedJob>): void {
    const queue = this.queue(original.name);
    queue.lastStart = original.lastStart;
    for (const { name, lastStart } of original.waitingShares) queue.shareNamed(name).lastStart = lastStart;
    queue.holds = original.holds.flatMap((hold) => {
      const [job, group] = [copies.get(hold.job), this.group(hold.group.name)];
      return job ? { ...hold, job, group, site: hold.site && group.index.siteOf(this.node(hold.site.node.name)) } : [];
    });
  }

  #policyOf(document: SchedulingPolicy): FairSharePolicy {
    const policy = this.#policies.get(document) ?? new FairSharePolicy(document.spec);
    this.#policies.set(document, policy);
    return policy;
  }
}
