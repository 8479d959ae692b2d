/** Rising times that cut a period into steps, which need not be equally long. */
export class TimeGrid {
  readonly steps: number;
  readonly #edgesMs: Float64Array;

  constructor(edgesMs: Float64Array) {
    this.#edgesMs = edgesMs;
    this.steps = edgesMs.length - 1;
  }

  static even(fromMs: number, toMs: number, steps: number): TimeGrid {
    return new TimeGrid(Float64Array.from({ length: steps + 1 }, (_, at) => fromMs + ((toMs - fromMs) * at) / steps));
  }

  /** With an edge at each of these times, given in any order. */
  static through(timesMs: readonly number[]): TimeGrid {
    const sorted = Float64Array.from(timesMs).sort();
    return new TimeGrid(sorted.filter((timeMs, at) => timeMs !== sorted[at - 1]));
  }

  edgeMs(step: number): number {
    return this.#edgesMs[step] as number;
  }

  lengthMs(step: number): number {
    return this.edgeMs(step + 1) - this.edgeMs(step);
  }

  /** The last step includes its end. */
  stepAt(timeMs: number): number {
    let low = 0;
    let high = this.steps - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.edgeMs(middle) <= timeMs) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}
