import { duration, figure } from "./words.ts";

export interface Tick {
  /** From 0 at the start of the axis to 1 at its end. */
  readonly position: number;
  readonly label: string;
  /** Dates are wide, so a narrow chart shows every other one. */
  readonly isDate?: boolean;
}

export interface Scale {
  readonly top: number;
  readonly ticks: readonly Tick[];
}

const MOST_INTERVALS = 4;
const DAY_SECONDS = 86_400;
const ROUND_SECONDS = [
  ...[1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 2, 3, 5, 7, 14, 30, 60, 90, 180].map((days) => days * DAY_SECONDS),
];

/** The least of 1, 2, 2.5 or 5 times a power of ten that is no less than `least`. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 2.5, 5].find((times) => times * power >= least * 0.999) ?? 10);
}

function roundSeconds(least: number): number {
  if (least < 1) return roundStep(least);
  const listed = ROUND_SECONDS.find((step) => step >= least);
  return listed ?? DAY_SECONDS * Math.ceil(roundStep(least / DAY_SECONDS));
}

function scaleBy(step: number, largest: number, word: (value: number) => string): Scale {
  const intervals = Math.max(1, Math.ceil(largest / step - 0.001));
  const tick = (_: unknown, at: number): Tick => ({ position: at / intervals, label: word(at * step) });
  return { top: intervals * step, ticks: Array.from({ length: intervals + 1 }, tick) };
}

export function countScale(largest: number): Scale {
  return scaleBy(roundStep(Math.max(largest, 0.04) / MOST_INTERVALS), largest, figure);
}

export function durationScale(largestSeconds: number): Scale {
  return scaleBy(roundSeconds((largestSeconds || 1) / MOST_INTERVALS), largestSeconds, duration);
}

/** Dates, where the trace has them and is days long; else the time since the start. */
export function timeTicks(spanMs: number, startsAtMs: number | undefined): Tick[] {
  const stepMs = roundSeconds(spanMs / 1000 / (MOST_INTERVALS + 1)) * 1000;
  const dayMs = DAY_SECONDS * 1000;
  const originMs = stepMs >= dayMs ? startsAtMs : undefined;
  const ticks: Tick[] = [];
  const firstMs = originMs === undefined ? 0 : Math.ceil(originMs / dayMs) * dayMs - originMs;
  // A label at the very end would leave the page.
  for (let atMs = firstMs; atMs < spanMs * (originMs === undefined ? 0.92 : 0.82); atMs += stepMs) {
    const label = originMs === undefined ? duration(atMs / 1000) : new Date(originMs + atMs).toISOString().slice(0, 10);
    ticks.push({ position: atMs / spanMs, label, isDate: originMs !== undefined });
  }
  return ticks;
}
