import type { Scale, Tick } from "./axes.ts";
import { html, type Markup } from "./markup.ts";

/** The drawing's own units. It is stretched to the page, and the labels are HTML, so they keep their size. */
const HEIGHT = 1000;

export interface Layer {
  readonly name: string;
  /** A class of the style sheet. */
  readonly color: string;
  /** Its upper edge in each step. */
  readonly values: readonly number[];
}

export interface Chart {
  readonly description: string;
  /** From back to front, each filled down to zero. */
  readonly layers: readonly Layer[];
  readonly scale: Scale;
  readonly timeTicks: readonly Tick[];
}

/** Piles the layers up, with the first at the bottom. */
export function stacked(layers: readonly Layer[]): Layer[] {
  const piled: Layer[] = [];
  for (const layer of layers) {
    const below = piled[0]?.values;
    piled.unshift({ ...layer, values: layer.values.map((value, step) => value + (below?.[step] ?? 0)) });
  }
  return piled;
}

function outline(values: readonly number[], top: number): string {
  const steps = values.map((value) => `V${Math.round(HEIGHT * (1 - value / top))}h1`);
  return `M0 ${HEIGHT}${steps.join("")}V${HEIGHT}z`;
}

function percent(position: number): string {
  return `${(position * 100).toFixed(2)}%`;
}

export function renderChart({ description, layers, scale, timeTicks }: Chart): Markup {
  const width = layers[0]?.values.length;
  return html`<div class="chart">
${scale.ticks.map(({ position, label }) => html`<div class="y" style="bottom:${percent(position)}"><span>${label}</span></div>`)}
<svg viewBox="0 0 ${width} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="${description}">
${layers.map(({ name, color, values }) => html`<path class="${color}" d="${outline(values, scale.top)}"><title>${name}</title></path>`)}
</svg>
${timeTicks.map(({ position, label, isDate }) => html`<div class="${isDate ? "x date" : "x"}" style="left:${percent(position)}">${label}</div>`)}
</div>`;
}

export function renderLegend(layers: readonly Layer[]): Markup {
  return html`<ul class="legend">${layers.map(({ name, color }) => html`<li><i class="${color}"></i>${name}</li>`)}</ul>`;
}
