import { EventEmitter } from "node:events";
import type { CloudAction } from "../model/cloud.ts";
import type { Actor } from "../model/key.ts";
import type { NodeInfo } from "../model/node.ts";
import type { PoolNews } from "../model/pool-news.ts";
import { Refusal } from "../model/refusal.ts";
import { Dispatcher, type DispatcherOptions } from "./dispatcher.ts";
import type { Effect } from "./effects.ts";
import { Engine } from "./engine.ts";
import type { Report } from "./executor.ts";
import { type Changes, isEmpty } from "./store.ts";

const MOST_COMMANDS_PER_COMMIT = 1000;
/** Events wake the writer. This pass is only the net under a lost one. */
const RECHECK_MS = 2000;
/** A start is news that can wait for the next commit, which for a short job is the one that records its end. */
const STARTED_REPORT_DELAY_MS = 20;
const RETRY_AFTER_FAILURE_MS = 500;
/** A clock that is set back by no more than this is waited for. */
const LONGEST_STANDSTILL_MS = 5000;

/** Runs with the writer to itself. If it refuses, it must have changed nothing. */
export type Command<Result> = (engine: Engine, nowMs: number) => Result;
/** Reads what a command needs from the store. No commit comes between it and its command. */
export type Preparation<Result> = () => Promise<Command<Result>>;

export interface WriterOptions extends DispatcherOptions {
  readonly nodes: readonly NodeInfo[];
  readonly nowMs: () => number;
  readonly isDiskFull: () => boolean;
  readonly onFailure: (error: unknown) => void;
  /** Makes `open` fail with a failed transaction, in place of trying it until it commits. */
  readonly mayFailToOpen?: boolean;
}

/** How long one transaction's two halves took. */
export interface Timing {
  readonly passMs: number;
  /** Absent if there was nothing to save. */
  readonly commitMs?: number;
}

interface WriterEvents {
  commit: [Changes, Timing];
  actions: [readonly CloudAction[]];
  failure: [];
  reload: [];
}

interface Request {
  readonly prepare: Preparation<unknown>;
  readonly resolve: (result: unknown) => void;
  readonly reject: (error: unknown) => void;
}

export function audited<Result>(actor: Actor, command: Command<Result>): Command<Result> {
  return (engine, nowMs) => engine.audit.onBehalfOf(actor, nowMs, () => command(engine, nowMs));
}

function notSaved(error: unknown): Refusal {
  const cause = error instanceof Error ? error.message : String(error);
  return new Refusal("unavailable", `the server could not save the change: ${cause}`);
}

/**
 * The one writer. Commands and reports that arrive together commit in one transaction, and replies and effects follow
 * it. When a commit fails, the engine is thrown away and loaded again, so memory never stays ahead of the store.
 */
export class Writer extends EventEmitter<WriterEvents> {
  readonly #options: WriterOptions;
  readonly #dispatcher: Dispatcher;
  #engine: Engine;
  #requests: Request[] = [];
  #reports: Report[] = [];
  #news: PoolNews[] = [];
  /** Those of transactions that failed, or are in hand. The store cannot tell which of them are still owed. */
  #releases: Extract<Effect, { kind: "release" }>[] = [];
  #stale = false;
  #repeatEffects = true;
  #isOpening = true;
  #closed = false;
  /** Settles when the running loop ends; undefined while idle. */
  #loop: Promise<void> | undefined;
  #wanted = false;
  #timer: NodeJS.Timeout | undefined;
  #lastNowMs = 0;
  #recheckAtMs = 0;

  private constructor(options: WriterOptions, engine: Engine) {
    super();
    this.#options = options;
    this.#dispatcher = new Dispatcher(options);
    this.#engine = engine;
  }

  /** Loads the store, and adopts what the executors report of the time when no server ran. */
  static async open(options: WriterOptions): Promise<Writer> {
    const snapshot = await options.store.load();
    const nowMs = options.nowMs();
    const writer = new Writer(options, new Engine(snapshot, options.nodes, nowMs));
    writer.#lastNowMs = nowMs;
    // No transaction may begin until every executor has said what it found.
    writer.#loop = Promise.resolve();
    for (const [name, executor] of options.executors) {
      await executor.open(
        writer.#engine.liveAttempts(name),
        (report) => writer.#receive(report),
        (news) => writer.#observe(news),
      );
    }
    writer.#dispatcher.configure(writer.#engine.config);
    writer.#loop = undefined;
    writer.#wake();
    await writer.#loop;
    writer.#isOpening = false;
    return writer;
  }

  /** For reading only. It may show a transaction that is still being committed. */
  get engine(): Engine {
    return this.#engine;
  }

  /** Resolves once what the command did is on disk. */
  run<Result>(command: Command<Result>): Promise<Result> {
    return this.runPrepared(async () => command);
  }

  /** The same, with what it changes put down to the actor in the audit trail. */
  runAs<Result>(actor: Actor, command: Command<Result>): Promise<Result> {
    return this.run(audited(actor, command));
  }

  runPrepared<Result>(prepare: Preparation<Result>): Promise<Result> {
    if (this.#closed) return Promise.reject(new Refusal("unavailable", "the server is shutting down"));
    return new Promise((resolve, reject) => {
      this.#requests.push({ prepare, resolve: resolve as Request["resolve"], reject });
      this.#wake();
    });
  }

  /** Commits what is in hand. Later reports stay with the executors, which give them again at the next start. */
  async close(): Promise<void> {
    this.#wake();
    this.#closed = true;
    await this.#loop;
    clearTimeout(this.#timer);
    for (const executor of this.#options.executors.values()) await executor.close();
  }

  #receive(report: Report): void {
    if (this.#closed) return;
    this.#reports.push(report);
    if (report.kind === "ended") this.#wake();
    else if (this.#reports.length === 1) this.#sleep();
  }

  #observe(news: PoolNews): void {
    if (this.#closed) return;
    this.#news.push(news);
    this.#wake();
  }

  #wake(): void {
    if (this.#closed) return;
    this.#wanted = true;
    this.#loop ??= this.#drain();
  }

  #sleep(): void {
    clearTimeout(this.#timer);
    const nowMs = this.#now();
    const reportsAtMs = this.#reports.length > 0 ? nowMs + STARTED_REPORT_DELAY_MS : Number.POSITIVE_INFINITY;
    const wakeAtMs = Math.min(this.#recheckAtMs, this.#engine.nextDeadlineMs ?? reportsAtMs, reportsAtMs);
    this.#timer = setTimeout(() => this.#wake(), Math.max(0, wakeAtMs - nowMs));
  }

  get #isClockSetBack(): boolean {
    return this.#options.nowMs() < this.#lastNowMs - LONGEST_STANDSTILL_MS;
  }

  /** Never goes back for one engine, even if the machine's clock does. */
  #now(): number {
    this.#lastNowMs = Math.max(this.#lastNowMs, this.#options.nowMs());
    return this.#lastNowMs;
  }

  async #drain(): Promise<void> {
    while (this.#wanted || this.#requests.length > 0) {
      // Lets everything that has already arrived join this transaction.
      await new Promise(setImmediate);
      this.#wanted = false;
      const requests = this.#requests.splice(0, MOST_COMMANDS_PER_COMMIT);
      const reports = this.#reports.splice(0);
      try {
        await this.#transact(requests, reports);
      } catch (error) {
        if (this.#isOpening && this.#options.mayFailToOpen) throw error;
        await this.#recover(error, requests, reports);
      }
    }
    this.#loop = undefined;
    this.#sleep();
  }

  async #transact(requests: readonly Request[], reports: Report[]): Promise<void> {
    if (this.#stale || this.#isClockSetBack) await this.#reload();
    const prepared = await Promise.allSettled(requests.map((request) => request.prepare()));
    const engine = this.#engine;
    const nowMs = this.#now();
    engine.diskFull = this.#options.isDiskFull();
    if (this.#news.length > 0) engine.observe(this.#news.splice(0), nowMs);

    // In the order that they happened, so that usage is charged rightly for the time when no server ran.
    for (const report of reports.sort((a, b) => a.atMs - b.atMs)) engine.report(report, nowMs);
    if (this.#repeatEffects) engine.repeatEffects();
    this.#repeatEffects = false;
    const replies = prepared.map((command) => this.#apply(command, nowMs));
    const recheck = nowMs >= this.#recheckAtMs;
    if (recheck) this.#recheckAtMs = nowMs + RECHECK_MS;
    const beganMs = performance.now();
    engine.advance(nowMs, recheck);
    const passedMs = performance.now();

    const { changes, effects, actions } = engine.takeOutput();
    this.#releases = effects.filter((effect) => effect.kind === "release");
    const saves = !isEmpty(changes);
    if (saves) await this.#options.store.commit(changes);
    const timing = { passMs: passedMs - beganMs, commitMs: saves ? performance.now() - passedMs : undefined };
    for (const [at, reply] of replies.entries()) {
      if (reply.status === "fulfilled") requests[at]?.resolve(reply.value);
      else requests[at]?.reject(reply.reason);
    }
    this.emit("commit", changes, timing);
    if (actions.length > 0) this.emit("actions", actions);
    if (changes.documents.some(({ document }) => document.kind === "NodeGroup"))
      this.#dispatcher.configure(engine.config);
    for (const effect of effects) await this.#dispatcher.perform(effect, engine.config);
    this.#releases = [];
  }

  #apply(command: PromiseSettledResult<Command<unknown>>, nowMs: number): PromiseSettledResult<unknown> {
    if (command.status === "rejected") return command;
    try {
      return { status: "fulfilled", value: command.value(this.#engine, nowMs) };
    } catch (reason) {
      // Anything but a refusal may have left the engine half changed, so it fails the whole transaction.
      if (reason instanceof Refusal) return { status: "rejected", reason };
      throw reason;
    }
  }

  async #recover(error: unknown, requests: readonly Request[], reports: readonly Report[]): Promise<void> {
    this.#options.onFailure(error);
    this.emit("failure");
    this.#stale = true;
    this.#reports = [...reports, ...this.#reports];
    try {
      await this.#reload();
    } catch (reloadError) {
      this.#options.onFailure(reloadError);
    }
    for (const request of requests) request.reject(notSaved(error));
    await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER_FAILURE_MS));
    this.#wanted = !this.#closed;
  }

  async #reload(): Promise<void> {
    const snapshot = await this.#options.store.load();
    // The new engine starts from the clock as it is, as after a restart.
    if (this.#isClockSetBack) [this.#lastNowMs, this.#recheckAtMs] = [0, 0];
    this.#engine = new Engine(snapshot, this.#engine.inventory, this.#now());
    this.#stale = false;
    this.#repeatEffects = true;
    // A commit that was reported as failed may have landed, and then nothing else would do what had to follow it.
    this.#dispatcher.configure(this.#engine.config);
    for (const release of this.#releases.splice(0))
      if (!this.#engine.isLive(release.attempt)) await this.#dispatcher.perform(release, this.#engine.config);
    this.emit("reload");
  }
}
