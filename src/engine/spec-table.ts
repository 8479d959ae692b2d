import { hash } from "node:crypto";
import type { Labels } from "../model/job.ts";
import { type JobShape, shapeOf } from "../model/job-shape.ts";
import type { JobSpec } from "../model/job-spec.ts";

const NO_LABELS: Labels = {};

export function hashOf(text: string): string {
  // 128 bits: short enough to index, long enough that nobody can make two texts collide with another's.
  return hash("sha256", text, "buffer").toString("base64url", 0, 16);
}

interface SharedShape {
  readonly shape: JobShape;
  users: number;
}

/** A spec that live jobs share. It is kept as text, which takes a fraction of the memory of its objects. */
export interface SharedSpec {
  readonly hash: string;
  readonly text: string;
  readonly shared: SharedShape;
  readonly labels: Labels;
  users: number;
}

/** Holds each distinct spec and shape once, for as long as a live job has it. */
export class SpecTable {
  readonly #specs = new Map<string, SharedSpec>();
  readonly #shapes = new Map<string, SharedShape>();

  has(hash: string): boolean {
    return this.#specs.has(hash);
  }

  retain(hash: string, text: string): SharedSpec {
    const spec = this.#specs.get(hash) ?? this.#share(hash, text);
    if (spec.users++ === 0) this.#specs.set(hash, spec);
    return spec;
  }

  release(spec: SharedSpec): void {
    if (--spec.users > 0) return;
    this.#specs.delete(spec.hash);
    if (--spec.shared.users === 0) this.#shapes.delete(spec.shared.shape.key);
  }

  #share(hash: string, text: string): SharedSpec {
    const spec: JobSpec = JSON.parse(text);
    return {
      hash,
      text,
      shared: this.#retainShape(spec),
      labels: spec.template.metadata?.labels ?? NO_LABELS,
      users: 0,
    };
  }

  #retainShape(spec: JobSpec): SharedShape {
    const shape = shapeOf(spec);
    const shared = this.#shapes.get(shape.key) ?? { shape, users: 0 };
    if (shared.users++ === 0) this.#shapes.set(shape.key, shared);
    return shared;
  }
}
