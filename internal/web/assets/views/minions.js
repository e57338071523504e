import { get, path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number, sentence, when } from '../lib/format.js';
import { to } from '../lib/place.js';
import { act, ask } from '../parts/actions.js';
import { data, isBlank } from '../parts/data.js';
import { card, choice, crumbs, empty, facts, filter, heading, pager, table } from '../parts/layout.js';
import { badge, hasEnded, mark } from '../parts/status.js';

const limit = 100;

const presence = m => badge(m.up ? 'up' : 'down');
const heard = m => (m.heard ? when(m.heard) : 'not since the master started');
const system = ({ grains }) => [grains.os, grains.osrelease].filter(Boolean).join(' ');

// wheel calls a function of the master, and waits for its end.
async function wheel(fun, kwargs) {
  const { id } = await post('/runs', { kind: 'wheel', fun, kwargs });
  for (let mark = 0; ; ) {
    ({ mark } = await get('/changes', { after: mark, run: id }));
    const run = await get(path`/runs/${id}`);
    if (run.status === 'succeeded') return;
    if (hasEnded(run)) throw new Error(`${fun} failed: ${JSON.stringify(run.return)}`);
  }
}

function keyRow(page, { id, fingerprint }) {
  const button = (verb, body) => h('button', {
    'aria-label': `${sentence(verb)} ${id}`,
    onclick: act(page, async () => {
      if (!(await ask({ title: `${sentence(verb)} the key of ${id}?`, body, action: `${sentence(verb)} the key`, danger: verb === 'reject' }))) return '';
      await wheel(`key.${verb}_dict`, { match: { minions_pre: [id] } });
      return `The key of ${id} is ${verb}ed.`;
    }),
  }, sentence(verb));
  return h('li.line', { key: id }, mark('waiting'), h('b', id), h('span.mono.quiet.clip', { title: fingerprint }, fingerprint),
    page.may('wheel') && h('span.buttons.end',
      button('accept', [h('p', 'It will get jobs, and its pillar. First compare this with the fingerprint that the minion logs when it starts:'), h('code', fingerprint)]),
      button('reject', 'It stays out until its key is deleted.')));
}

export const minions = {
  title: () => 'Minions',
  load: page => page.get('/minions', { text: page.query.text, presence: page.query.presence, offset: page.query.offset, limit }),

  render(page) {
    const { headcount: { up, down, pending }, matching, minions: found, keys } = page.data;
    const nothing = up + down ? empty('No minion matches', 'Widen the filters.') : empty('There are no minions', 'Start one on a machine, with master: set to this host. Its key then waits here.', 'natron minion');
    return [
      heading('Minions'),
      h('div.filters', choice('presence', 'Presence', [['', `All ${number(up + down)}`], ['up', `${number(up)} up`], ['down', `${number(down)} down`]]), filter('text', 'Id')),
      keys.length > 0 && card(`${count(pending, 'key')} waiting`, h('ul.items', keys.map(key => keyRow(page, key)))),
      card(null, found.length ? table(found, m => m.id,
        ['Presence', 'status', presence],
        ['Minion', '', m => h('a.main', { href: to.minion(m.id) }, m.id)],
        ['System', 'wide quiet', system],
        ['Version', 'wide quiet', m => m.version],
        ['Running', '', m => m.jobs && badge('running', count(m.jobs.length, 'job'))],
        ['Last heard', 'wide quiet', heard]) : nothing, pager(matching, limit)),
    ];
  },
};

export const minion = {
  title: ({ id }) => id,
  load: page => page.get(path`/minions/${page.id}`),

  render(page) {
    const m = page.data;
    const job = (key, status, fun, href, time, args) =>
      h('li.row', { key }, h('div.line', mark(status), h('a.main', { href }, fun), h('span.mono.quiet.clip', args), h('span.quiet.end', when(time))));
    const jobs = [
      ...m.working.map(j => job(j.jid, 'running', j.fun, to.run(j.run), j.started)),
      ...m.answered.map(j => job(j.event, j.ok ? 'ok' : 'failed', j.fun, j.run ? to.run(j.run) : to.event(j.event), j.time, j.args)),
    ];
    return [
      crumbs(['Minions', to.list('minions')]),
      heading([m.id, presence(m)]),
      facts(['System', system(m)], ['Version', m.version], ['Last heard', heard(m)]),
      h('div.pair',
        card('Running and latest jobs', jobs.length ? h('ul.items', jobs) : empty('It has had no job', 'Give it one:', `natron exec '${m.id}' test.ping`)),
        card('Grains', isBlank(m.grains) ? empty('It has sent no grains', 'It does when it connects.') : data(page, 'grains', m.grains, 200))),
    ];
  },
};
