// The box in which to paste an event, and see what would run.
import { post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { number, sentence } from '../lib/format.js';
import { to } from '../lib/place.js';
import { act } from '../parts/actions.js';
import { outcome, scope } from '../parts/chain.js';
import { data, isBlank } from '../parts/data.js';
import { card, notice } from '../parts/layout.js';
import { badge, mark } from '../parts/status.js';

const example = JSON.stringify({ tag: 'salt/netapi/hook/deploy', data: { post: { branch: 'main' } } }, null, 2);

const some = ids => ids.slice(0, 5).join(', ') + (ids.length > 5 ? ` and ${number(ids.length - 5)} more` : '');

function triedRun(page, run, name) {
  const step = (s, i) => h('li', h('details',
    h('summary.line', mark(s.status), h('b', s.id), h('span.quiet.clip', s.fun, s.minions && ` on ${some(s.minions)}`, s.status === 'skipped' && ', skipped')),
    data(page, `${name} step ${i}`, s.given)));
  const unlisted = (run.nested ?? 0) - (run.children?.length ?? 0);
  return h('li',
    h('div.line', h('span.kind', 'run'), h('b', run.name), !isBlank(run.pillar) && h('span.mono.quiet.clip', { title: JSON.stringify(run.pillar) }, JSON.stringify(run.pillar))),
    run.errors && notice('bad', h('pre', run.errors.join('\n'))),
    h('ul', run.steps?.map(step), run.children?.map((child, i) => triedRun(page, child, `${name} ${i}`)), unlisted > 0 && h('li.quiet', `and ${number(unlisted)} more runs`)));
}

function verdict(page, tried) {
  if (!tried) return h('p.quiet', 'Nothing is sent and nothing runs. The rules are asked as if they had seen no other event; each step is taken to succeed, and each approval to be given.');
  if (tried.error) return notice('bad', sentence(tried.error));
  return [
    tried.note && notice('held', sentence(tried.note)),
    h('ul.chain', tried.reactions.map((r, i) => h('li',
      h('div.line', h('span.kind', 'rule'), h('a', { href: to.rule(r.rule) }, r.rule), r.outcome === 'ran' ? badge('ran', 'would run') : outcome(r), h('span.quiet.clip', scope(r))),
      r.detail && h('p.comment', r.detail), h('ul', r.runs?.map((run, j) => triedRun(page, run, `try ${i} ${j}`)))))),
  ];
}

export function tryBox(page, sample) {
  if (!page.may('read') || !(page.may('emit') || page.may('trigger'))) return null;
  const onsubmit = act(page, async ({ target }) => {
    page.ui.tried = await post('/rules/try', target.elements.event.value).catch(error => ({ error: error.message }));
  });
  const value = sample && JSON.stringify({ tag: sample.tag, data: sample.data }, null, 2);
  return card('Try an event', h('div.try',
    h('form', { onsubmit },
      h('textarea', { name: 'event', 'aria-label': 'The event, as JSON with a tag and data', rows: 12, required: true, spellcheck: 'false', placeholder: example, value }),
      h('button.primary', 'See what would run')),
    h('div', { 'aria-live': 'polite' }, verdict(page, page.ui.tried))));
}
