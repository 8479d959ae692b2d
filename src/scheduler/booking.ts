import { addTo, type Resources } from "../model/resources.ts";
import type { Slot } from "./judge.ts";
import type { GroupState } from "./placement/group-state.ts";
import type { NodeState } from "./placement/node-state.ts";
import type { QueueState } from "./queue-state.ts";
import type { ShareState } from "./share-state.ts";

/** What one live attempt takes from its node, group, queue and share. All four change here and nowhere else. */
export class Booking {
  readonly queue: QueueState;
  readonly share: ShareState;
  readonly group: GroupState;
  readonly node: NodeState;
  readonly resources: Resources;
  readonly sinceMs: number;
  #chargeMillis = 0;

  constructor(queue: QueueState, share: ShareState, { group, node, resources }: Slot, sinceMs: number) {
    this.queue = queue;
    this.share = share;
    this.group = group;
    this.node = node;
    this.resources = resources;
    this.sinceMs = sinceMs;
    node.tenants.add(this);
    this.#count(1);
    this.recharge(sinceMs);
  }

  /** From `atMs` on, charges the share by the queue's present policy and pool. */
  recharge(atMs: number): void {
    this.#charge(this.queue.chargeMillis(this.resources), atMs);
  }

  release(atMs: number): void {
    this.node.tenants.delete(this);
    this.#count(-1);
    this.#charge(0, atMs);
  }

  #charge(millis: number, atMs: number): void {
    this.share.ledger.changeRate(millis - this.#chargeMillis, atMs);
    this.#chargeMillis = millis;
  }

  #count(times: 1 | -1): void {
    addTo(this.node.free, this.resources, -times);
    addTo(this.share.running, this.resources, times);
    this.share.runningJobs += times;
    this.group.usedMillis += times * this.resources.cpuMillis;
    this.queue.usedMillis += times * this.resources.cpuMillis;
  }
}
