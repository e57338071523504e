import { path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, moment, sentence, took, when } from '../lib/format.js';
import { to, withQuery } from '../lib/place.js';
import { act, ask } from '../parts/actions.js';
import { chain } from '../parts/chain.js';
import { data, isBlank } from '../parts/data.js';
import { graph } from '../parts/graph.js';
import { card, crumbs, empty, facts, filter, heading, notice } from '../parts/layout.js';
import { badge, hasEnded, statusOf, stepStatus } from '../parts/status.js';
import { timeline } from '../parts/timeline.js';
import { trail, trailOf } from '../parts/trail.js';
import { loadStep, stepCard } from './step.js';

// chosenIn returns the step in the address, or else the one that most needs looking at.
function chosenIn(steps, query) {
  if (steps[Number(query.step)]) return Number(query.step);
  const urgent = ['failed', 'waiting', 'running'].map(status => steps.findIndex(step => step.status === status)).find(i => i >= 0);
  return urgent ?? Math.max(steps.findLastIndex(step => step.status === 'succeeded'), 0);
}

function buttons(page, run) {
  const button = (verb, done, question) => run.may.includes(verb) && h('button', {
    onclick: act(page, async () => (await ask(question)) && (await post(path`/runs/${run.id}/${verb}`)) && done),
  }, sentence(verb));
  const undone = run.steps.some(step => step.status === 'succeeded' && step.requisites?.some(({ kind }) => kind.startsWith('onfail')));
  return h('div.buttons',
    !hasEnded(run) && button('cancel', 'The run is cancelled.', {
      title: `Cancel ${run.name}?`, action: 'Cancel the run', danger: true,
      body: 'Its commands and the runs that it started are stopped. No further step runs, not even one with onfail.',
    }),
    run.status === 'failed' && !run.parent && button('retry', 'The run goes on.', {
      title: `Retry ${run.name}?`, action: 'Retry the run',
      body: ['It goes on from what failed. Steps and minions that succeeded do not run again.',
        undone && notice('held', 'An onfail step has run. A retry does not know what that undid; after a rollback, start a new run instead.')],
    }));
}

function approval(page, run, { id, question }) {
  const onsubmit = act(page, async ({ target, submitter }) => {
    await post(path`/runs/${run.id}/${submitter.value}`, { step: id, reason: target.elements.reason.value });
    return submitter.value === 'approve' ? 'Approved.' : 'Rejected.';
  });
  const terms = [question.approvers && `For ${question.approvers.join(', ')} to decide. `, question.until && ['It fails ', when(question.until), '. ']];
  return h('form.notice.held.approval', { key: id, onsubmit },
    h('div', h('strong', question.text), h('p', terms, run.may.includes('approve') ? question.barred && `${question.barred}.` : 'Your scopes do not let you decide.')),
    run.may.includes('approve') && h('div.buttons',
      h('button', { disabled: true, hidden: true }), // the default button, so that Enter in the box decides nothing
      h('input', { name: 'reason', placeholder: 'Reason (optional)', 'aria-label': 'Reason', autocomplete: 'off' }),
      h('button.primary', { value: 'approve', disabled: Boolean(question.barred) }, 'Approve'), h('button', { value: 'reject' }, 'Reject')));
}

function steps(page, { run, chosen, step, why }) {
  if (!run.steps.length) {
    if (why) return card('It waits for its turn', chain(why));
    return card(null, hasEnded(run) ? empty('It has no steps', 'It ended before it had any. Its context shows what it was given.') : empty('No steps yet', 'It is being rendered, or waits for its turn.'));
  }
  if (run.steps.length === 1) return stepCard(page, run, chosen, step);
  const rest = withQuery({ step: '', minion: '', status: '', offset: '' }), linkTo = i => `${rest}${rest.includes('?') ? '&' : '?'}step=${i}`;
  const text = page.query.find?.toLowerCase() ?? '';
  return [
    card(null, graph(run.steps, chosen, linkTo)),
    h('div.steps',
      card(['Timeline', run.steps.length > 12 ? filter('find', 'Step, function or status') : h('span.quiet', count(run.steps.length, 'step'))],
        timeline(run, chosen, linkTo, s => `${s.id} ${s.fun} ${stepStatus(s)}`.toLowerCase().includes(text))),
      stepCard(page, run, chosen, step)),
  ];
}

function context(page, { request, pillar: whole, opts, saltenv }) {
  const pillar = isBlank(whole) ? request.kwargs?.pillar : whole; // a run that has not rendered has only what it was given
  return h('div.pair',
    card('Pillar', isBlank(pillar) ? empty('It has no pillar', 'A rule gives one with its pillar or its params.') : data(page, 'pillar', pillar)),
    card('Request', data(page, 'request', { ...request, ...(saltenv && { saltenv }) })),
    !isBlank(opts) && card('Options', data(page, 'opts', opts, 12)));
}

function rendered(page, sources = []) {
  if (!sources.length) return card(null, empty('No file was rendered', 'Only a runbook that has rendered has one. Files that minions apply are rendered there.'));
  return sources.map(({ name, text }) => card(name, data(page, `sls ${name}`, text, 400)));
}

// reveal scrolls a box, and not the page, to its chosen item.
function reveal(selector) {
  const box = document.querySelector(selector), item = box?.querySelector('[aria-current]');
  if (!item) return;
  const outer = box.getBoundingClientRect(), inner = item.getBoundingClientRect();
  if (inner.left < outer.left || inner.right > outer.right) box.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  if (inner.top < outer.top || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
}

export const run = {
  title: ({ data: { run } }) => `${run.name} ${statusOf(run)}`,
  // It also shows other runs: its causes, those ahead of it in a queue, and those that its steps have going.
  run: ({ data: { run, why } }) => (why || (!hasEnded(run) && run.steps.some(step => step.runs)) ? '' : run.id),
  still: ({ data: { run }, tab }) => hasEnded(run) && tab !== 'causes',
  shown: () => ['.graph', '.timeline'].forEach(reveal),

  async load(page) {
    const { id, tab } = page, run = await page.get(path`/runs/${id}/outline`), chosen = chosenIn(run.steps, page.query);
    const [stopped, given, why, step] = await Promise.all([
      run.status === 'failed' && !run.errors && trailOf(page, run),
      (tab === 'context' || tab === 'sls') && page.get(path`/runs/${id}/context`),
      (tab === 'causes' || (run.status === 'queued' && page.may('read'))) && page.get(path`/why/${id}`),
      !tab && run.steps.length > 0 && loadStep(page, chosen),
    ]);
    return { run, chosen, stopped, given, why, step };
  },

  render(page) {
    const { run, stopped, given, why } = page.data;
    const tabs = [['', 'Steps'], ['context', 'Context'], ['sls', 'Rendered SLS'], page.may('read') && ['causes', 'Causes']].filter(Boolean);
    const content = { '': () => steps(page, page.data), context: () => context(page, given), sls: () => rendered(page, given.rendered), causes: () => card(null, chain(why)) };
    return [
      crumbs(['Runs', to.list('runs')], run.parent && ['The run that started it', to.run(run.parent)]),
      heading([run.name, badge(statusOf(run)), run.test && badge('dry run')], buttons(page, run)),
      facts(['Rule', run.rule && h('a', { href: to.rule(run.rule) }, run.rule)], ['Event', run.event && h('a.mono', { href: to.event(run.event) }, run.tag ?? run.event)],
        ...Object.entries(run.input ?? {}).map(([name, text]) => [name, h('span.mono', text)]),
        ['By', run.user], ['Started', moment(run.started)], [hasEnded(run) ? 'Took' : 'So far', took(run)], ['Retries', run.retries], ['Id', h('span.mono', run.id)]),
      h('div', run.errors && notice(run.status === 'failed' ? 'bad' : 'off', h('pre', run.errors.join('\n'))),
        run.status === 'cancelled' && !run.errors && notice('off', sentence(run.steps.findLast(step => step.status === 'failed')?.brief ?? 'cancelled')),
        stopped && notice('bad', h('strong', 'Stopped at '), trail(stopped)),
        run.steps.filter(step => step.question).map(step => approval(page, run, step)),
        run.asking?.map(below => notice('held', h('strong', 'A run that it started waits for approval: '), h('a', { href: to.run(below.id) }, below.name)))),
      h('nav.tabs', { 'aria-label': 'Parts of the run' }, tabs.map(([name, text]) =>
        h('a', { href: to.run(run.id) + (name && `/${name}`), 'aria-current': (page.tab ?? '') === name && 'page' }, text))),
      tabs.some(([name]) => name === (page.tab ?? '')) ? content[page.tab ?? '']() : card(null, empty('Not found', 'A run has only the parts above.')),
    ];
  },
};
