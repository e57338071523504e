// Where a failed run stopped: down through the runs that it started, to a minion and its state.
import { path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { to } from '../lib/place.js';
import { gist, lastLine } from './states.js';

const deepest = 6;

// trace takes a run's summary or its outline.
async function trace(page, given, depth) {
  const { id } = given, run = given.steps ? given : await page.get(path`/runs/${id}/outline`);
  const index = run.steps.findIndex(step => step.status === 'failed');
  if (index < 0) return { stops: [], cause: run.errors?.[0] ?? run.steps.find(step => step.brief && step.status === 'skipped')?.brief ?? '' };
  const step = await page.get(path`/runs/${id}/steps/${index}`, { limit: 1 });
  const stop = [step.id, to.run(id, { step: index })], [child] = step.children ?? [], [answer] = step.answers ?? [];
  if (child?.status === 'failed' && depth < deepest) {
    const below = await trace(page, child, depth + 1);
    return { stops: [stop, ...below.stops], cause: below.cause };
  }
  if (answer && answer.status !== 'ok') return { stops: [stop, [answer.minion, to.run(id, { step: index, minion: answer.minion })]], cause: gist(answer) };
  const stderr = typeof step.changes?.stderr === 'string' && lastLine(step.changes.stderr);
  return { stops: [stop], cause: stderr || step.brief };
}

// trailOf asks only once for each ending of a run.
export async function trailOf(page, run) {
  const known = (page.ui.trails ??= new Map()), key = run.id + run.ended;
  if (!known.has(key)) known.set(key, await trace(page, run, 0));
  return known.get(key);
}

export const trail = ({ stops, cause }) => h('span.trail', stops.map(([text, href]) => h('a', { href }, text)), h('span.cause', cause));
