import type { Labels } from "../../model/job.ts";
import type { JobShape } from "../../model/job-shape.ts";
import type { Assignment, Cordon, NodeInfo } from "../../model/node.ts";
import { addTo, noResources, type Resources, type ResourceTally } from "../../model/resources.ts";

/** With fewer jobs than this on a node, a share counts as having none, so that most shares can use one ranking. */
export const CROWD = 10;

/** A job as placement sees it. */
export interface Candidate {
  readonly queue: string;
  readonly share: string;
  readonly shape: JobShape;
  /** Its Pod's. */
  readonly labels: Labels;
}

/** An attempt on a node. */
export interface Tenant extends Assignment {
  readonly job: Candidate;
  readonly resources: Resources;
  /** Kept by its node. */
  starting?: boolean;
}

function count<Key>(counts: Map<Key, number>, key: Key, change: number): void {
  const total = (counts.get(key) ?? 0) + change;
  if (total === 0) counts.delete(key);
  else counts.set(key, total);
}

/** A node's books. Every group that has the node shares them, so none can double-book it. */
export class NodeState {
  readonly name: string;
  /** Undefined for a node that is gone but still has attempts booked. */
  info: NodeInfo | undefined;
  cordon: Cordon | undefined;
  readonly tenants = new Set<Tenant>();
  readonly booked: ResourceTally = noResources();
  readonly bookedExtras = new Map<string, number>();
  /** Thousandths, by the device's id. */
  readonly bookedGpus = new Map<string, number>();
  readonly pinnedCpus = new Set<number>();
  /** By the cell's id. */
  readonly pinnedMemory = new Map<number, number>();
  readonly jobsByShare = new Map<string, number>();
  unpinnedJobs = 0;
  /** The part of `booked` whose processes have yet to start. */
  readonly starting: ResourceTally = noResources();
  startingJobs = 0;
  /** Told of every change, with the share that it concerns. */
  watchers: ((share: string) => void)[] = [];

  constructor(name: string) {
    this.name = name;
  }

  /** The groups that have the node must be configured again. */
  describe(info: NodeInfo | undefined, cordon?: Cordon): void {
    this.info = info;
    this.cordon = cordon;
    this.watchers = [];
  }

  add(tenant: Tenant): void {
    this.tenants.add(tenant);
    tenant.starting = true;
    this.startingJobs++;
    addTo(this.starting, tenant.resources);
    this.#count(tenant, 1);
  }

  markStarted(tenant: Tenant): void {
    if (!tenant.starting) return;
    tenant.starting = false;
    this.startingJobs--;
    addTo(this.starting, tenant.resources, -1);
    this.#notify(tenant);
  }

  remove(tenant: Tenant): void {
    this.markStarted(tenant);
    this.tenants.delete(tenant);
    this.#count(tenant, -1);
  }

  #count(tenant: Tenant, times: 1 | -1): void {
    const { job, resources, gpus = [], pin } = tenant;
    addTo(this.booked, resources, times);
    count(this.jobsByShare, job.share, times);
    if (resources.extras) {
      for (const [name, amount] of Object.entries(resources.extras)) count(this.bookedExtras, name, times * amount);
    }
    for (const id of gpus) count(this.bookedGpus, id, times * Math.min(1000, resources.gpuMillis));
    if (!pin) this.unpinnedJobs += times;
    else {
      for (const cpu of pin.cpus) this.pinnedCpus[times > 0 ? "add" : "delete"](cpu);
      for (const { id, memoryBytes } of pin.cells) count(this.pinnedMemory, id, times * memoryBytes);
    }
    this.#notify(tenant);
  }

  #notify({ job }: Tenant): void {
    for (const watcher of this.watchers) watcher(job.share);
  }
}
