import type { JobShape } from "../../model/job-shape.ts";
import type { NodeInfo } from "../../model/node.ts";
import { addTo, noResources, type Resources, type ResourceTally } from "../../model/resources.ts";

/** A node's books. Every group that has the node shares them, so none can double-book it. */
export class NodeState {
  readonly name: string;
  /** Below zero when the node has shrunk under its running jobs. */
  readonly free: ResourceTally = noResources();
  readonly tenants = new Set<{ readonly resources: Resources }>();
  /** Undefined for a node that is gone but still has attempts booked. */
  #info: NodeInfo | undefined;

  constructor(name: string) {
    this.name = name;
  }

  get info(): NodeInfo | undefined {
    return this.#info;
  }

  get capacity(): Resources {
    return this.#info?.capacity ?? noResources();
  }

  describe(info: NodeInfo | undefined): void {
    addTo(this.free, this.capacity, -1);
    this.#info = info;
    addTo(this.free, this.capacity);
  }

  isSelectedBy(shape: JobShape): boolean {
    return Object.entries(shape.nodeSelector ?? {}).every(([key, value]) => this.#info?.labels[key] === value);
  }
}
