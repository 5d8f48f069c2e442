// The page's style sheet and its one script.
#include "io/report/sections.h"

namespace covey::io::report {

// The series' colours are Okabe and Ito's, which stay apart for colour-blind readers. A class sets
// --c, and lines, dots, boxes and legends all take their colour from that.
std::string_view style_sheet() {
  return R"css(
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --ink: #1b2230; --soft: #596273; --rule: #e1e5eb;
  --grey: #aab2bf; --blue: #0072b2; --red: #c62828; --wash: #fff5d9;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #12151b; --card: #1b2029; --ink: #e6e9ef; --soft: #9ca6b6; --rule: #2d3442;
    --grey: #606b7d; --blue: #56b4e9; --red: #ff8a80; --wash: #332b14;
  }
}
.c0, .done { --c: var(--blue) }
.c1 { --c: #e69f00 }
.c2 { --c: #009e73 }
.c3 { --c: #cc79a7 }
.c4, .best { --c: #d55e00 }
.c5 { --c: #8f6bd6 }
.c6 { --c: #f0e442 }
.c7 { --c: #3fd0d4 }
.rest, .guide { --c: var(--grey) }
.bad { --c: var(--red) }
.ink { --c: var(--ink) }

* { box-sizing: border-box }
body {
  max-width: 1180px; margin: 0 auto; padding: 24px clamp(12px, 3vw, 28px);
  background: var(--page); color: var(--ink); overflow-wrap: anywhere;
  font: 15px/1.45 system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", sans-serif;
}
h1 { margin: 0; font-size: clamp(20px, 4vw, 27px); line-height: 1.25 }
h1 span { font-weight: 400; color: var(--soft) }
h2 { margin: 30px 0 10px; font-size: 19px }
h3 { margin: 0 0 8px; font-size: 14px }
* + h3 { margin-top: 16px }
p, figure { margin: 0 }
header p, footer, .note, .legend, figcaption, summary { color: var(--soft); font-size: 13px }
header p { margin-top: 4px; font-size: 14px }
nav { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 10px 0 16px; font-size: 14px }
a { color: var(--blue); text-decoration: none }
a:hover { text-decoration: underline }
footer { margin-top: 32px }
code, pre { font: 0.92em/1.4 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace }
pre { margin: 2px 0 10px; padding: 7px 10px; border-radius: 6px; white-space: pre-wrap }
summary { cursor: pointer }
em { color: var(--red); font-style: normal }
var { color: var(--blue) }
.note { margin: 8px 0 }
.on-paper { display: none }
.banner {
  margin-bottom: 14px; padding: 10px 14px; background: var(--wash);
  border-left: 4px solid var(--c, #e69f00);
}

.cards { display: grid; gap: 12px }
.tiles { display: flex; flex-wrap: wrap; gap: 12px }
.tile { flex: 1 1 150px }
.tiles + .cards, .note + .cards { margin-top: 12px }
.pair { grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)) }
.wide { grid-template-columns: repeat(auto-fill, minmax(min(300px, 100%), 1fr)) }
@media (min-width: 760px) { .lopsided { grid-template-columns: 2fr minmax(300px, 1fr) } }
.tile, .card, section > .scroll, details > pre {
  min-width: 0; border: 1px solid var(--rule); border-radius: 8px; background: var(--card);
}
.tile, .card { padding: 12px 14px }
.card > .note:last-child { margin-bottom: 0 }
.tile h3 { margin: 0; color: var(--soft); font-weight: 500 }
.tile b { font-size: clamp(21px, 3vw, 28px); line-height: 1.25; white-space: nowrap }
.tile:first-child b { color: var(--blue) }
.tile p, .commands p { color: var(--soft); font-size: 13px }
.commands pre { background: var(--page) }
.commands span { white-space: nowrap }

.scroll { overflow: auto }
.scroll::-webkit-scrollbar { width: 8px; height: 8px }
.scroll::-webkit-scrollbar-thumb { border-radius: 4px; background: var(--grey) }
table { width: 100%; border-spacing: 0; font-size: 13.5px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 8px; text-align: right; font-weight: 400; overflow-wrap: normal }
tr > :first-child, .settings tr > *, .mistakes tr > :nth-child(2) { text-align: left }
.card tr > :first-child { padding-left: 0 }
thead th { color: var(--soft); vertical-align: bottom; border-bottom: 1px solid var(--rule) }
th small { display: block; font-size: 11px; font-weight: 400 }
.settings span { white-space: nowrap }
.settings td:nth-child(3), .stages span { color: var(--soft) }
.stages tr > * { padding: 5px 12px }
.stages td { width: 1%; white-space: nowrap; vertical-align: top }
.stages span { margin-left: 16px }
#trials .scroll { max-height: 430px }
.sortable { font-size: 12.5px }
.sortable tr > * { white-space: nowrap; padding: 4px 6px }
.sortable th { position: sticky; left: 0; background: var(--card) }
.sortable thead th { top: 0; left: auto; z-index: 1; color: var(--ink); font-weight: 600 }
.sortable tbody tr:hover > * { background: var(--page) }
.sortable button { all: unset; cursor: pointer }
.sortable button:focus-visible { outline: 2px solid var(--blue) }
.sortable button:hover, th[aria-sort] button { color: var(--blue) }
[aria-sort=ascending] button::after { content: " ↑" }
[aria-sort=descending] button::after { content: " ↓" }

.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 0 0 10px; padding: 0; list-style: none }
.legend i, .stages i { display: inline-block; margin-right: 6px; vertical-align: middle }
.legend i { width: 18px; border-top: 3px solid var(--c) }
.legend .dashed { border-top-style: dashed }
.legend .round, .stages i { width: 10px; border: 5px solid var(--c); border-radius: 50% }
.bar { display: flex; height: 18px; margin-bottom: 10px; border-radius: 5px; overflow: hidden }
.bar i { background: var(--c); print-color-adjust: exact }

svg[viewBox], img { display: block; width: 100% }
.defs { position: absolute; width: 0; height: 0 }
.chart { max-width: 480px; margin: auto; font-size: 11px; text-anchor: middle }
.square .chart { max-width: 400px }
.chart text { fill: var(--soft) }
.start { text-anchor: start }
.end { text-anchor: end }
.grid { stroke: var(--rule); stroke-width: 0.7 }
.frame { fill: none; stroke: var(--grey) }
.line, .dot, .speck { fill: none; stroke: var(--c); stroke-linecap: round; stroke-linejoin: round }
.line { stroke-width: 1.5 }
.line.c0 { stroke-width: 2.4 }
.line.rest { stroke-width: 0.8; opacity: 0.65 }
.line.rest:hover { --c: var(--ink); stroke-width: 1.5; opacity: 1 }
.guide { stroke-width: 1; stroke-dasharray: 4 4 }
.dot { stroke-width: 6.5; opacity: 0.8 }
.dot.best { stroke-width: 10; opacity: 1 }
.speck { stroke-width: 2.6; opacity: 0.7 }

.motif { display: flex; flex-wrap: wrap; align-items: center; gap: 0 12px; padding: 6px 0 }
.motif figcaption { display: grid; flex: 0 0 220px }
.motif b { color: var(--ink) }
.logo { flex: 99 1 300px; width: auto; min-width: 0; margin: 0 auto 0 0 }
#A { fill: #109648 }
#C { fill: #2f72c4 }
#G { fill: #f2a516 }
#T, #U { fill: #d62839 }
.matrix rect, .map { fill: var(--blue) }
.matrix .count { fill: var(--ink) }
.matrix .on-dark { fill: var(--card) }
.map { border: 1px solid var(--rule); shape-rendering: crispEdges }
.triple { display: grid; grid-template-columns: repeat(3, 1fr); gap: 6px }
.triple img { image-rendering: pixelated }
.triple span { color: var(--ink); white-space: nowrap }
.boxes rect { fill: transparent; stroke: var(--c); stroke-width: 2; vector-effect: non-scaling-stroke }
.boxes .truth { stroke-width: 1.2; stroke-dasharray: 4 3 }
.boxes text { fill: #fff; stroke: #000b; stroke-width: 0.22em; paint-order: stroke }
#findings:has(#truth:not(:checked)) .truth,
#findings:has(#found:not(:checked)) :is(.found, text) { display: none }
input { margin: 0; vertical-align: middle }

@media (max-width: 560px) {
  .stages span, .triple span { display: block }
  .settings { font-size: 12px }
  .settings tr > * { padding: 3px 4px }
}
@page { margin: 12mm }
@media print {
  body { padding: 0; background: none; zoom: 0.6; max-width: none }
  header { margin-bottom: 12px }
  thead { display: table-row-group }
  nav, input, .sortable tbody tr:nth-child(n + 31) { display: none }
  .on-paper { display: block }
  .tile, .card, tr { break-inside: avoid }
  h2, h2 + .note, .legend { break-after: avoid }
  #trials .scroll { max-height: none; overflow: visible }
  .sortable { font-size: 10.5px }
  .sortable tr > * { position: static; padding: 2px 3px }
}
)css";
}

// Cells sort by the number that they show, or else as text. A dash comes last either way.
std::string_view sorting_script() {
  return R"js(
for (const table of document.querySelectorAll("table.sortable")) {
  const headers = [...table.tHead.rows[0].cells];
  const ranked = [...table.tBodies[0].rows];
  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const rows = ranked.map((row) => {
        const text = row.cells[column].textContent.trim();
        return { row, text, number: Number(text.replace(/,|\sdB$/g, "")), blank: text === "–" };
      });
      const words = new Intl.Collator("en", { numeric: true });
      const compare = (a, b) =>
        isNaN(a.number) || isNaN(b.number) ? words.compare(a.text, b.text) : a.number - b.number;
      rows.sort((a, b) => a.blank - b.blank || sign * compare(a, b));
      table.tBodies[0].replaceChildren(...rows.map((each) => each.row));
    });
  });
  headers[1].setAttribute("aria-sort", "ascending");
}
)js";
}

}  // namespace covey::io::report
