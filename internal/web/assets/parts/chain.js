// The chain of causes, as `natron why` gives it.
import { h } from '../lib/dom.js';
import { sentence, took, when } from '../lib/format.js';
import { to } from '../lib/place.js';
import { badge, statusOf, tally } from './status.js';

export const outcome = reaction => badge(reaction.outcome || 'deciding');

// scope tells apart the reactions of one rule to one event.
export const scope = ({ file, key }) => [file, key && `for ${key}`].filter(Boolean).join(' ');

function answered(job) {
  const counts = {};
  for (const { status } of job.answers) counts[status] = (counts[status] ?? 0) + 1;
  if (job.minions.length > job.answers.length) counts.awaited = job.minions.length - job.answers.length;
  return tally(counts);
}

function describe({ event, reaction, run, job, note }) {
  const kind = text => h('span.kind', text);
  if (event) return [kind('event'), h('a.mono', { href: to.event(event.id) }, event.tag), h('span.quiet', `from ${event.source}, `, when(event.time))];
  if (reaction) return [kind('rule'), h('a', { href: to.rule(reaction.rule) }, reaction.rule), outcome(reaction), h('span.quiet', scope(reaction))];
  if (run) return [kind('run'), h('a', { href: to.run(run.id) }, run.name), badge(statusOf(run)), h('span.quiet', took(run))];
  if (job) return [kind('job'), h('span.mono', job.fun), h('span.quiet', answered(job))];
  return h('span.quiet', sentence(note));
}

const link = l => h('li',
  h('div.line', { 'aria-current': l.asked && 'true' }, describe(l)),
  [l.reaction?.detail, ...(l.details ?? [])].filter(Boolean).map(text => h('p.comment', text)),
  l.effects && h('ul', l.effects.map(link)));

export const chain = root => h('ul.chain', link(root));
