import { CROWD, type NodeState } from "./node-state.ts";
import { freeCpuMillisOf, type Room, roomOf } from "./room.ts";
import { ScoreTree, UNRANKED } from "./score-tree.ts";
import type { Site } from "./site.ts";

/** 8 bytes each. Past this, the ranking that was used least recently goes. */
const MOST_SCORES = 20_000_000;
const MOST_RANKINGS = 4096;
const LEAST_JOURNAL = 256;
const NO_SITES: ReadonlySet<Site> = new Set();

export interface Scoring {
  /** Names the function. One name must always give one room one score, until `basis` changes. */
  readonly key: string;
  readonly basis?: unknown;
  /** Whether idle sites of one kind score alike. */
  readonly byKind: boolean;
  readonly score: (room: Room) => number;
}

interface Ranking {
  readonly tree: ScoreTree;
  basis: unknown;
  /** How many of the journal's changes it has seen. */
  seen: number;
}

/**
 * One group's sites, and a ranking of them for each sort of job that has asked lately. A booking only notes its node in
 * a journal. A ranking rescores those nodes when it is next used, so a search costs as much as has changed since.
 */
export class NodeIndex {
  readonly sites: readonly Site[];
  /** The first site of each kind. */
  readonly kinds: readonly Site[];
  readonly #byNode: ReadonlyMap<NodeState, Site>;
  readonly #rooms: (Room | undefined)[];
  /** A ring of the positions that changed last. */
  readonly #journal: Int32Array;
  readonly #latestChange: Float64Array;
  #changes = 0;
  /** Scratch space: the positions that a ranking has missed, and the scores that it has for them. */
  readonly #changed: Int32Array;
  readonly #earlier: Float64Array;
  readonly #rankings = new Map<string, Ranking>();
  readonly #crowded = new Map<string, Set<Site>>();
  readonly #withFreeCpu = new Set<Site>();

  constructor(sites: readonly Site[]) {
    this.sites = sites;
    const kinds: Site[] = [];
    for (const site of sites) kinds[site.kind] ??= site;
    this.kinds = kinds;
    this.#byNode = new Map(sites.map((site) => [site.node, site]));
    this.#rooms = sites.map(() => undefined);
    this.#journal = new Int32Array(2 ** Math.ceil(Math.log2(Math.max(LEAST_JOURNAL, 2 * sites.length))));
    this.#latestChange = new Float64Array(sites.length);
    this.#changed = new Int32Array(sites.length);
    this.#earlier = new Float64Array(sites.length);
    for (const site of sites) {
      site.node.watchers.push((share) => this.#noteChange(site, share));
      for (const share of ["", ...site.node.jobsByShare.keys()]) this.#noteChange(site, share);
    }
  }

  get hasFreeCpu(): boolean {
    return this.#withFreeCpu.size > 0;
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

  /** Up to date. A caller may change it, if it puts the scores back. */
  rank(scoring: Scoring): ScoreTree {
    const { key, basis, score } = scoring;
    const known = this.#rankings.get(key);
    const ranking = known ?? { tree: new ScoreTree(this.sites.length), basis, seen: 0 };
    const { tree } = ranking;
    const changes = this.#changes;
    if (!known || known.basis !== basis || changes - known.seen > this.#journal.length) this.#scoreAll(tree, scoring);
    else this.#scoreChanges(tree, score, known.seen);
    ranking.basis = basis;
    ranking.seen = changes;
    this.#rankings.delete(key);
    this.#rankings.set(key, ranking);
    if (this.#rankings.size > Math.min(MOST_RANKINGS, MOST_SCORES / this.sites.length)) {
      this.#rankings.delete(this.#rankings.keys().next().value as string);
    }
    return tree;
  }

  #scoreChanges(tree: ScoreTree, score: Scoring["score"], seen: number): void {
    const [journal, changes, changed] = [this.#journal, this.#changes, this.#changed];
    let count = 0;
    for (let change = seen; change < changes; change++) {
      const position = journal[change & (journal.length - 1)] as number;
      if (this.#latestChange[position] === change) changed[count++] = position;
    }
    // A loop of its own, so that its reads from main memory overlap.
    for (let at = 0; at < count; at++) this.#earlier[at] = tree.get(changed[at] as number);
    for (let at = 0; at < count; at++) {
      const position = changed[at] as number;
      const now = score(this.roomAt(position));
      if (now !== this.#earlier[at]) tree.set(position, now);
    }
  }

  #scoreAll(tree: ScoreTree, { byKind, score }: Scoring): void {
    const whenIdle = new Float64Array(this.kinds.length).fill(Number.NaN);
    tree.setAll((position) => {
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
    this.#latestChange[position] = this.#changes;
    this.#journal[this.#changes++ & (this.#journal.length - 1)] = position;

    if (!site.cordoned && freeCpuMillisOf(site, node) > 0) this.#withFreeCpu.add(site);
    else this.#withFreeCpu.delete(site);
    const crowded = this.#crowded.get(share);
    if ((node.jobsByShare.get(share) ?? 0) >= CROWD) this.#crowded.set(share, (crowded ?? new Set()).add(site));
    else if (crowded?.delete(site) && crowded.size === 0) this.#crowded.delete(share);
  }
}
