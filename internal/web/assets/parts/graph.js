// A run's steps from left to right, each after those that it waits for.
import { h } from '../lib/dom.js';
import { took } from '../lib/format.js';
import { mark, meter, stepStatus, toneOf } from './status.js';

const width = 184, height = 58, across = width + 44, down = height + 18, margin = 24;

// edgesOf gives a step without requisites one to the step whose end it awaits, which is the last that is not parallel.
function edgesOf(steps) {
  let turn = -1;
  return steps.map((step, i) => {
    const edges = step.requisites ?? (turn < 0 ? [] : [{ kind: 'order', step: turn }]);
    if (!step.parallel) turn = i;
    return [...Map.groupBy(edges, edge => edge.step).values()].map(same => same.find(({ kind }) => kind.startsWith('onfail')) ?? same[0]);
  });
}

function place(edges) {
  const places = [], taken = new Set();
  for (const before of edges) {
    const nearest = before.map(edge => places[edge.step]).reduce((a, b) => (b.column > a.column ? b : a), { column: -1, row: 0 });
    const column = nearest.column + 1;
    let { row } = nearest;
    while (taken.has(`${column} ${row}`)) row++;
    taken.add(`${column} ${row}`);
    places.push({ column, row, x: margin + column * across, y: margin + row * down });
  }
  return places;
}

// curve takes an edge that passes over columns through the gap above its row.
function curve(from, to) {
  const x1 = from.x + width, y1 = from.y + height / 2, x2 = to.x - 1, y2 = to.y + height / 2;
  const bend = (xa, ya, xb, yb) => `C${(xa + xb) / 2} ${ya} ${(xa + xb) / 2} ${yb} ${xb} ${yb}`;
  const lane = to.y - (down - height) / 2, gap = across - width;
  const way = to.column - from.column === 1 ? bend(x1, y1, x2, y2) : `${bend(x1, y1, x1 + gap, lane)}H${x2 - gap}${bend(x2 - gap, lane, x2, y2)}`;
  return `M${x1} ${y1}${way}`;
}

export function graph(steps, chosen, linkTo) {
  const edges = edgesOf(steps), places = place(edges);
  const size = { width: Math.max(...places.map(p => p.x)) + width + margin, height: Math.max(...places.map(p => p.y)) + height + margin };
  // The timeline has the same links, and is the way for the keyboard.
  return h('div.graph', { 'aria-hidden': 'true', tabindex: -1 }, h('div', { style: { width: `${size.width}px`, height: `${size.height}px` } },
    h('svg', size, edges.map((before, i) => before.map(({ kind, step }) =>
      h('path', { class: [kind.startsWith('onfail') ? 'onfail' : kind, (i === chosen || step === chosen) && 'near'].filter(Boolean).join(' '), d: curve(places[step], places[i]) },
        h('title', kind))))),
    steps.map((step, i) => h('a.node', {
      class: toneOf(stepStatus(step)), href: linkTo(i), tabindex: -1, title: step.id, 'aria-current': i === chosen && 'true',
      style: { left: `${places[i].x}px`, top: `${places[i].y}px`, width: `${width}px`, height: `${height}px` },
    }, mark(stepStatus(step)), h('b', step.id), h('small', h('span', step.fun), step.status !== 'skipped' && h('span', took(step))), (step.minions ?? step.runs) && meter(step.minions ?? step.runs)))));
}
