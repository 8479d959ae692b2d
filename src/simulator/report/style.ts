import { html, type Markup } from "./markup.ts";

export const STYLE: Markup = html`<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1b1f24; --faint: #59636e; --rule: #d8dde3;
  --gains: #0b7a5c; --loses: #c2410c; --others: #b4bcc6; --tail: #b9b0e6; --middle: #5240b0 }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171b; --ink: #e4e8ec; --faint: #9aa4af; --rule: #333a42;
    --gains: #3fc79d; --loses: #fb9258; --others: #525b66; --tail: #574c94; --middle: #c0b6f5 }
}
body { max-width: 68rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 1.6rem; line-height: 1.25 }
h2 { margin: 2.25rem 0 .25rem; font-size: 1.15rem }
p { margin: .25rem 0 }
.aside, figcaption, dd { color: var(--faint) }
figcaption b { color: var(--ink) }
dt { margin-top: .5rem; font-weight: 600 }
dd { margin: 0; max-width: 46rem }

.scrolls { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .3rem 0 .3rem 1.5rem; border-bottom: 1px solid var(--rule); text-align: right }
thead th { color: var(--faint); font-size: .85rem }
tbody th { font-weight: 400 }
tr > :first-child { position: sticky; left: 0; max-width: min(18rem, 48vw); padding: .3rem .5rem .3rem 0;
  overflow: hidden; background: var(--page); text-align: left; text-overflow: ellipsis }

.shifts { display: grid; grid-template-columns: fit-content(25%) 1fr auto auto; gap: .3rem 1rem; align-items: center;
  margin: 1rem 0; font-variant-numeric: tabular-nums; white-space: nowrap }
.shifts > span { overflow: hidden; text-overflow: ellipsis }
.shifts b { text-align: right }
.shifts .track { height: 1.1rem; background: linear-gradient(var(--faint) 0 0) center / 1px 100% no-repeat,
  linear-gradient(var(--rule) 0 0) center / 100% 1px no-repeat }
.shifts i { display: block; height: 70%; margin-top: .16rem; background: currentColor }
.gains { color: var(--gains) }
.loses { color: var(--loses) }

.sides { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 0 2rem }
figure { margin: .5rem 0 0; container-type: inline-size }
.chart { position: relative; height: 12rem; margin: 1rem 0 2rem 3.5rem; color: var(--faint); font-size: .75rem;
  white-space: nowrap }
.chart svg { position: absolute; width: 100%; height: 100%; shape-rendering: crispEdges }
.chart path { fill: var(--color) }
.y { position: absolute; width: 100%; border-bottom: 1px solid var(--rule) }
.y span { position: absolute; right: 100%; padding-right: .4rem; transform: translateY(-50%) }
.x { position: absolute; top: 100%; padding: .2rem 0 0 .2rem; border-left: 1px solid var(--faint) }
@container (max-width: 29rem) { .x.date:nth-child(even of .x) { display: none } }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; margin: .25rem 0; padding: 0; list-style: none; font-size: .85rem }
.legend i { display: inline-block; width: .75rem; height: .75rem; margin-right: .35rem; background: var(--color) }
.share0 { --color: #3b7dd8 } .share1 { --color: #e69f00 } .share2 { --color: #1a9e77 } .share3 { --color: #cc79a7 }
.share4 { --color: #6cc5ee } .share5 { --color: #d55e00 } .share6 { --color: #8a6fd1 }
.others { --color: var(--others) } .tail { --color: var(--tail) } .middle { --color: var(--middle) }

@media (max-width: 36rem) {
  th, td { padding-left: .6rem; font-size: .85rem }
  .measures tr > :first-child { white-space: normal; overflow-wrap: normal }
  .shifts { grid-template-columns: fit-content(35%) 1fr auto; column-gap: .5rem }
  .shifts .aside { display: none }
}
</style>`;
