import { h } from '../lib/dom.js';
import { took } from '../lib/format.js';
import { mark, stepStatus, toneOf } from './status.js';

// timeline shows those of a run's steps that keep(step) allows, on one scale of time.
export function timeline(run, chosen, linkTo, keep) {
  const at = time => (time ? +new Date(time) : Date.now());
  const first = Math.min(at(run.started), ...run.steps.filter(s => s.started).map(s => at(s.started)));
  const share = ms => `${(100 * ms) / Math.max(at(run.ended) - first, 1)}%`;
  return h('ol.timeline', run.steps.map((step, i) => keep(step) && h('li.row', { key: i, 'aria-current': i === chosen && 'true' },
    mark(stepStatus(step)),
    h('a.main', { href: linkTo(i), title: step.id }, step.id),
    h('span.track', step.started && step.status !== 'skipped' && h('span', {
      class: toneOf(stepStatus(step)), style: { left: share(at(step.started) - first), width: share(at(step.ended) - at(step.started)) },
    })),
    h('span.quiet', step.status === 'skipped' ? 'skipped' : took(step)))));
}
