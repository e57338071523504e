// One step of a run, with its minions or the runs that it started.
import { path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { number, sum, took } from '../lib/format.js';
import { to, withQuery } from '../lib/place.js';
import { data, isBlank } from '../parts/data.js';
import { card, choice, empty, facts, filter, pager } from '../parts/layout.js';
import { gist, returned } from '../parts/states.js';
import { badge, mark, ranked, statusOf, stepStatus, tally } from '../parts/status.js';

const limit = 50;

export function loadStep({ get, id, query: { status, minion, offset } }, index) {
  return get(path`/runs/${id}/steps/${index}`, { status, minion, offset, limit });
}

const section = (title, ...content) => h('div.section', h('h3', title), content);

// answer draws a return only while it is open, as a page of them can be long.
function answer(page, index, a, first) {
  const name = `${index} ${a.minion}`, opened = (page.ui.opened ??= new Map());
  const open = opened.get(name) ?? (first && a.return !== null);
  const onclick = event => {
    event.preventDefault();
    opened.set(name, !open);
    page.redraw();
  };
  const content = () => {
    if (a.omitted) return h('a', { href: withQuery({ step: index, minion: a.minion, offset: '' }) }, 'Load this return, which is large');
    return a.return === null && !['ok', 'failed'].includes(a.status) ? h('p.quiet', 'No answer has come.') : returned(page, name, a.return);
  };
  return h('details.answer', { key: name, open },
    h('summary.line', { onclick }, mark(a.status), h('b', a.minion), h('span.quiet.clip', [!['ok', 'failed'].includes(a.status) && a.status, gist(a)].filter(Boolean).join(': '))),
    open && h('div.below', content()));
}

function minions(page, index, step) {
  const total = sum(Object.values(step.minions)), narrowed = page.query.minion || page.query.status;
  return section('Minions',
    (total > 8 || narrowed) && h('div.filters',
      choice('status', 'Status', [['', `All ${number(total)}`], ...ranked(step.minions).map(([status, n]) => [status, `${number(n)} ${status}`])]), filter('minion', 'Minion')),
    h('div.answers', step.answers?.map((a, i) => answer(page, index, a, i === 0)) ?? empty('No minion matches', 'Widen the filters.')));
}

const children = step => section(`Runs: ${tally(step.runs)}`, h('ul.items', step.children?.map(run => h('li.row', { key: run.id },
  h('div.line', mark(statusOf(run)), h('a.main', { href: to.run(run.id) }, run.name), run.approval && badge('needs approval'), h('span.mono.quiet.clip', run.id), h('span.quiet.end', took(run)))))));

export function stepCard(page, run, index, step) {
  const given = { ...(!isBlank(step.args) && { arg: step.args }), ...step.kwargs };
  if (given.name === step.id) delete given.name;
  const said = step.comment || (step.brief && `Waits for ${step.brief}`);
  return card([step.id, h('span.quiet', step.fun !== step.id && step.fun), badge(stepStatus(step))], h('div.step', { key: index },
    step.requisites && facts(...[...Map.groupBy(step.requisites, ({ kind }) => kind)].map(([kind, others]) =>
      [kind, others.map(({ step: other }, i) => [i > 0 && ', ', h('a', { href: to.run(run.id, { step: other }) }, run.steps[other]?.id)])])),
    said && h('p.comment', said),
    step.status === 'pending' && h('p.quiet', 'Its turn has not come.'),
    step.minions && minions(page, index, step),
    step.runs && children(step),
    pager(step.matching, limit),
    !isBlank(step.changes) && section('Changes', data(page, `changes ${index}`, step.changes)),
    step.return !== undefined && section('Return', returned(page, `return ${index}`, step.return)),
    !isBlank(given) && section('Arguments', data(page, `given ${index}`, given, 12))));
}
