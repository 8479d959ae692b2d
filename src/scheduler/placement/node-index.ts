import type { Resources } from "../../model/resources.ts";
import { CROWD, type NodeState } from "./node-state.ts";
import { freeCpuMillisOf, type Room, roomOf } from "./room.ts";
import { ScoreTree, UNRANKED } from "./score-tree.ts";
import type { Site } from "./site.ts";

/** 8 bytes each. Past this, the ranking that was used least recently goes. */
const MOST_SCORES = 20_000_000;
const MOST_RANKINGS = 4096;
const LEAST_JOURNAL = 256;
const SUPERSEDED = -1;
const NO_SITES: ReadonlySet<Site> = new Set();

export interface Scoring {
  /** Names the function. One name must always give one room one score, until `basis` changes. */
  readonly key: string;
  readonly basis?: unknown;
  /** Whether idle sites of one kind score alike. */
  readonly byKind: boolean;
  /** A room with less free than this is unranked. */
  readonly least: Resources;
  /** True for each kind of site that has been found to be unranked whatever runs on it. */
  readonly unsuitedKinds: readonly boolean[];
  readonly score: (room: Room) => number;
}

interface Ranking {
  readonly key: string;
  readonly tree: ScoreTree;
  basis: unknown;
  /** How many of the journal's changes it has seen. */
  seen: number;
  lastUse: number;
}

/**
 * One group's sites, and a ranking of them for each sort of job that has asked lately. A booking only notes its node in
 * a journal. A ranking rescores those nodes when it is next used, so a search costs as much as has changed since.
 */
export class NodeIndex {
  readonly sites: readonly Site[];
  /** The first site of each kind. */
  readonly kinds: readonly Site[];
  readonly #kindAt: Int32Array;
  readonly #byNode: ReadonlyMap<NodeState, Site>;
  readonly #rooms: (Room | undefined)[];
  /** A ring of the positions that changed last. Each is in it once. */
  readonly #journal: Int32Array;
  readonly #latestChange: Float64Array;
  #changes = 0;
  /** Scratch space: the positions that a ranking has missed, and the scores that it has for them. */
  readonly #changed: Int32Array;
  readonly #earlier: Float64Array;
  readonly #rankings = new Map<string, Ranking>();
  readonly #crowded = new Map<string, Set<Site>>();
  /** Each site's free CPU, memory and GPU, and none below zero. */
  readonly #free: Float64Array;
  #withFreeCpu = 0;
  #uses = 0;

  constructor(sites: readonly Site[]) {
    this.sites = sites;
    const kinds: Site[] = [];
    for (const site of sites) kinds[site.kind] ??= site;
    this.kinds = kinds;
    this.#kindAt = Int32Array.from(sites, ({ kind }) => kind);
    this.#byNode = new Map(sites.map((site) => [site.node, site]));
    this.#rooms = sites.map(() => undefined);
    this.#journal = new Int32Array(2 ** Math.ceil(Math.log2(Math.max(LEAST_JOURNAL, 2 * sites.length))));
    this.#latestChange = new Float64Array(sites.length).fill(Number.NEGATIVE_INFINITY);
    this.#free = new Float64Array(3 * sites.length);
    this.#changed = new Int32Array(sites.length);
    this.#earlier = new Float64Array(sites.length);
    for (const site of sites) {
      site.node.watchers.push((share) => this.#noteChange(site, share));
      for (const share of ["", ...site.node.jobsByShare.keys()]) this.#noteChange(site, share);
    }
  }

  get hasFreeCpu(): boolean {
    return this.#withFreeCpu > 0;
  }

  siteOf(node: NodeState): Site | undefined {
    return this.#byNode.get(node);
  }

  roomAt(position: number): Room {
    this.#rooms[position] ??= roomOf(this.sites[position] as Site);
    return this.#rooms[position];
  }

  /** Where the share has a crowd of jobs. */
  crowdedBy(share: string): ReadonlySet<Site> {
    return this.#crowded.get(share) ?? NO_SITES;
  }

  /** Whether the site has less free than `least`. */
  lacks(position: number, least: Resources): boolean {
    const free = this.#free;
    const at = 3 * position;
    return (
      (free[at] as number) < least.cpuMillis ||
      (free[at + 1] as number) < least.memoryBytes ||
      (free[at + 2] as number) < least.gpuMillis
    );
  }

  /**
   * Up to date for every site but those that lack `scoring.least`. They are most of a busy cluster's, and it is cheaper
   * for the caller to strike one out when it comes to the top. Any other score that it changes, it must put back.
   */
  rank(scoring: Scoring): ScoreTree {
    const { key, basis } = scoring;
    const known = this.#rankings.get(key);
    const ranking = known ?? this.#addRanking(key);
    const missed = this.#changes - ranking.seen;
    if (!known || known.basis !== basis || missed > this.#journal.length) this.#scoreAll(ranking.tree, scoring);
    else this.#scoreChanges(ranking, scoring);
    ranking.basis = basis;
    ranking.seen = this.#changes;
    ranking.lastUse = ++this.#uses;
    return ranking.tree;
  }

  #addRanking(key: string): Ranking {
    let tree: ScoreTree | undefined;
    if (this.#rankings.size >= Math.min(MOST_RANKINGS, MOST_SCORES / this.sites.length)) {
      const stalest = [...this.#rankings.values()].reduce((a, b) => (a.lastUse < b.lastUse ? a : b));
      this.#rankings.delete(stalest.key);
      tree = stalest.tree;
    }
    const ranking = { key, tree: tree ?? new ScoreTree(this.sites.length), basis: undefined, seen: 0, lastUse: 0 };
    this.#rankings.set(key, ranking);
    return ranking;
  }

  #scoreChanges({ tree, seen }: Ranking, { least, unsuitedKinds, score }: Scoring): void {
    const [journal, changes, changed] = [this.#journal, this.#changes, this.#changed];
    let count = 0;
    for (let change = seen; change < changes; change++) {
      const position = journal[change & (journal.length - 1)] as number;
      if (position === SUPERSEDED || this.lacks(position, least)) continue;
      if (unsuitedKinds[this.#kindAt[position] as number] !== true) changed[count++] = position;
    }
    // A loop of its own, so that its reads from main memory overlap.
    for (let at = 0; at < count; at++) this.#earlier[at] = tree.get(changed[at] as number);
    for (let at = 0; at < count; at++) {
      const position = changed[at] as number;
      const now = score(this.roomAt(position));
      if (now !== this.#earlier[at]) tree.set(position, now);
    }
  }

  #scoreAll(tree: ScoreTree, { byKind, least, score }: Scoring): void {
    const whenIdle = new Float64Array(this.kinds.length).fill(Number.NaN);
    tree.setAll((position) => {
      if (this.lacks(position, least)) return UNRANKED;
      const room = this.roomAt(position);
      if (!byKind || room.jobs > 0) return score(room);
      const { kind } = room.site;
      if (Number.isNaN(whenIdle[kind])) whenIdle[kind] = score(room);
      return whenIdle[kind] ?? UNRANKED;
    });
  }

  #noteChange(site: Site, share: string): void {
    const { position, node } = site;
    this.#rooms[position] = undefined;
    const [journal, previous] = [this.#journal, this.#latestChange[position] as number];
    if (this.#changes - previous <= journal.length) journal[previous & (journal.length - 1)] = SUPERSEDED;
    this.#latestChange[position] = this.#changes;
    journal[this.#changes++ & (journal.length - 1)] = position;

    const free = this.#free;
    const at = 3 * position;
    if (free[at] !== 0) this.#withFreeCpu--;
    free[at] = site.cordoned ? 0 : Math.max(0, freeCpuMillisOf(site, node.books));
    free[at + 1] = Math.max(0, site.total.memoryBytes - node.books.booked.memoryBytes);
    free[at + 2] = Math.max(0, site.total.gpuMillis - node.books.booked.gpuMillis);
    if (free[at] !== 0) this.#withFreeCpu++;

    const crowded = this.#crowded.get(share);
    if ((node.jobsByShare.get(share) ?? 0) >= CROWD) this.#crowded.set(share, (crowded ?? new Set()).add(site));
    else if (crowded?.delete(site) && crowded.size === 0) this.#crowded.delete(share);
  }
}
