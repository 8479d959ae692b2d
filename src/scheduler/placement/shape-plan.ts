import type { JobShape } from "../../model/job-shape.ts";
import type { Resources } from "../../model/resources.ts";
import { type Ask, namesHosts } from "./ask.ts";
import { copiesThatFit, fractionMissing } from "./fit.ts";
import type { Company } from "./neighbours.ts";
import type { Scoring } from "./node-index.ts";
import type { Priority } from "./priorities/priority.ts";
import { type Profile, type Scorer, totalScore } from "./profile.ts";
import { idleRoomOf, type Room } from "./room.ts";
import { UNRANKED } from "./score-tree.ts";
import { overcommitted, type Site } from "./site.ts";
import { mismatchOf } from "./site-filters.ts";
import type { WorkloadSummary } from "./workload.ts";

/** What one group has worked out about one shape. It lasts until the configuration changes. */
export class ShapePlan {
  readonly shape: JobShape;
  /** What it books. */
  readonly resources: Resources;
  readonly byKind: boolean;
  readonly #needs: Resources;
  readonly #pinnedCpus: number;
  readonly #scorers: readonly Scorer[];
  readonly #suits: (boolean | undefined)[] = [];

  constructor(shape: JobShape, resources: Resources, cpuOvercommit: number, profile: Profile) {
    this.shape = shape;
    this.resources = resources;
    this.byKind = !namesHosts(shape);
    this.#pinnedCpus = shape.pin ? resources.cpuMillis / 1000 : 0;
    const { cpuMillis, memoryBytes, gpuMillis, extras } = resources;
    const taken = shape.pin ? overcommitted(cpuMillis, cpuOvercommit) : cpuMillis;
    this.#needs = { cpuMillis: taken, memoryBytes, gpuMillis, extras };
    this.#scorers = profile.scorersFor(shape);
  }

  reads(part: Priority["reads"]): boolean {
    return this.#scorers.some(({ priority }) => priority.reads === part);
  }

  ask(workload: WorkloadSummary, share = "", company?: Company): Ask {
    return { shape: this.shape, needs: this.#needs, pinnedCpus: this.#pinnedCpus, share, company, workload };
  }

  /** Whether the job could run on the site if that were idle. */
  suits(site: Site, ask: Ask): boolean {
    const at = this.byKind ? site.kind : site.position;
    this.#suits[at] ??= !site.cordoned && !mismatchOf(site, this.shape) && copiesThatFit(idleRoomOf(site), ask) > 0;
    return this.#suits[at];
  }

  /** Ranks the rooms that the job fits in. */
  merit(ask: Ask): Scoring {
    const scorers = this.#scorers;
    return {
      key: ask.share === "" ? this.shape.key : `${ask.share} ${this.shape.key}`,
      basis: this.reads("workload") ? ask.workload : undefined,
      byKind: this.byKind,
      score: (room: Room): number =>
        copiesThatFit(room, ask) > 0 && this.suits(room.site, ask) ? totalScore(scorers, room, ask) : UNRANKED,
    };
  }

  /** Ranks the rooms that it would fit in if they were idle, by how little they have left to free. */
  nearness(ask: Ask): Scoring {
    return {
      key: `?${this.shape.key}`,
      byKind: this.byKind,
      score: (room: Room): number => (this.suits(room.site, ask) ? 0 - fractionMissing(room, ask) : UNRANKED),
    };
  }
}
