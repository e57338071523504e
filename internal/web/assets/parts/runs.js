import { h } from '../lib/dom.js';
import { took, when } from '../lib/format.js';
import { to } from '../lib/place.js';
import { table } from './layout.js';
import { badge, statusOf } from './status.js';

function origin(run) {
  if (run.parent) return h('a.quiet', { href: to.run(run.parent) }, 'a step of another run');
  if (run.event) return h('a.mono.quiet', { href: to.event(run.event), title: run.tag }, run.tag);
  return h('span.quiet', run.user);
}

// latestRuns leaves out nested runs, unless a long rollout has left nothing else.
export async function latestRuns(page, filter) {
  const runs = await page.get('/runs', { ...filter, limit: 100 }), own = runs.filter(run => !run.parent);
  return (own.length ? own : runs).slice(0, 8);
}

export const runTable = runs => table(runs, run => run.id,
  ['Status', 'status', run => badge(statusOf(run))],
  ['Run', '', run => h('a.main', { class: run.parent && 'nested', href: to.run(run.id), title: run.id }, run.name)],
  ['Rule', 'wide', run => run.rule && h('a', { href: to.rule(run.rule) }, run.rule)],
  ['Started by', 'wide long', origin],
  ['Started', 'time', run => when(run.started)],
  ['Took', 'time wide', took]);
