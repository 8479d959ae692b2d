import { setTimeout as sleep } from "node:timers/promises";
import type { V1Pod } from "@kubernetes/client-node";
import type { ApiError } from "../api.ts";
import { podsPath } from "../pod-names.ts";
import { CallLimit } from "./call-limit.ts";
import { isTakenUp } from "./pod-status.ts";
import type { Site } from "./site.ts";
import { pauseAfter } from "./times.ts";

const MOST_DELETIONS_AT_ONCE = 16;

/** Deletes pods, each by its uid so that no other of the same name can be hit, and tries until it has. */
export class PodRemover {
  readonly #site: Pick<Site, "api" | "warn" | "isReachable">;
  readonly #calls = new CallLimit(MOST_DELETIONS_AT_ONCE);
  readonly #underWay = new Set<string>();
  readonly #forbiddenNamespaces = new Set<string>();
  #isClosed = false;

  constructor(site: Pick<Site, "api" | "warn" | "isReachable">) {
    this.#site = site;
  }

  get isIdle(): boolean {
    return this.#underWay.size === 0;
  }

  stop(pod: V1Pod, graceMs: number): void {
    // With no grace at all the pod would go at once, before its container.
    void this.#remove(pod, Math.max(1, Math.ceil(graceMs / 1000)));
  }

  /** Nobody wants its result. One that no kubelet has taken up would otherwise keep its room until one did. */
  discard(pod: V1Pod): void {
    void this.#remove(pod, isTakenUp(pod) ? 1 : 0);
  }

  close(): void {
    this.#isClosed = true;
  }

  async #remove({ metadata = {} }: V1Pod, gracePeriodSeconds: number): Promise<void> {
    const { namespace = "", name, uid } = metadata;
    const key = `${uid} ${gracePeriodSeconds}`;
    if (this.#underWay.has(key)) return;
    this.#underWay.add(key);
    const body = { gracePeriodSeconds, preconditions: { uid } };
    for (let failures = 1; !this.#isClosed; failures++) {
      if (await this.#calls.run(() => this.#try(namespace, `${podsPath(namespace)}/${name}`, body))) break;
      await sleep(pauseAfter(failures), undefined, { ref: false });
    }
    this.#underWay.delete(key);
  }

  async #try(namespace: string, path: string, body: object): Promise<boolean> {
    if (this.#isClosed || !this.#site.isReachable()) return false;
    try {
      await this.#site.api.call({ method: "DELETE", path, body });
      this.#forbiddenNamespaces.delete(namespace);
      return true;
    } catch (error) {
      const { status, message } = error as ApiError;
      if ((status === 400 || status === 403) && !this.#forbiddenNamespaces.has(namespace)) {
        this.#forbiddenNamespaces.add(namespace);
        this.#site.warn(`cannot delete pods in the namespace ${namespace}: ${message}; run fairlead doctor`);
      }
      // A conflict is another pod of the same name.
      return status === 404 || status === 409;
    }
  }
}
