// Every status has a shape and a word as well as a colour.
import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { icon } from './icons.js';

const tones = {
  good: ['succeeded', 'ok', 'ran', 'up', 'active'],
  bad: ['failed', 'lost', 'unknown', 'error', 'loop stopped', 'set aside', 'down'],
  busy: ['running', 'awaited', 'deciding'],
  held: ['waiting', 'queued', 'needs approval', 'paused', 'throttled', 'debounced', 'below threshold', 'would change'],
  idle: ['pending'],
};

export const toneOf = status => Object.keys(tones).find(tone => tones[tone].includes(status)) ?? 'off';

const iconOf = status => icon(status === 'would change' ? 'unsure' : toneOf(status));

export const mark = status => h('span.mark', { class: toneOf(status), role: 'img', 'aria-label': status, title: status }, iconOf(status));

export const badge = (status, text = status) => h('span.badge', { class: toneOf(status) }, iconOf(status), text);

export const statusOf = run => (run.approval ? 'needs approval' : run.status);

export const stepStatus = step => (step.would_change ? 'would change' : step.status);

export const hasEnded = run => ['succeeded', 'failed', 'cancelled'].includes(run.status);

// ranked returns the entries of counts by status, the worst first.
export function ranked(counts = {}) {
  const order = ['bad', 'busy', 'held', 'good', 'idle', 'off'];
  return Object.entries(counts).sort(([a], [b]) => order.indexOf(toneOf(a)) - order.indexOf(toneOf(b)));
}

export const tally = counts => ranked(counts).map(([status, n]) => `${number(n)} ${status}`).join(', ');

// meter shows counts by status as one bar.
export const meter = counts =>
  h('span.meter', { role: 'img', 'aria-label': tally(counts), title: tally(counts) },
    ranked(counts).map(([status, n]) => h('span', { class: toneOf(status), style: { 'flex-grow': n } })));
