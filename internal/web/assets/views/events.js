import { path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { moment, when } from '../lib/format.js';
import { to } from '../lib/place.js';
import { chain, outcome, scope } from '../parts/chain.js';
import { data, isBlank } from '../parts/data.js';
import { card, choice, crumbs, empty, facts, filter, heading, older } from '../parts/layout.js';
import { globOf, period, since } from './runs.js';

const listed = 4;

const reaction = r => h('div.reaction',
  h('div.line', h('a', { href: to.rule(r.rule) }, r.rule), outcome(r), h('span.quiet.clip', scope(r))),
  h('div.quiet.clip', { title: r.detail }, r.runs?.slice(0, listed).map(id => [h('a.mono', { href: to.run(id) }, `run ${id}`), ' ']), r.detail));

function reactions(e) {
  if (!e.reactions.length) return h('span.quiet', e.decided ? 'No rule’s tag matched' : 'The rules have not seen it yet');
  return [e.reactions.slice(0, listed).map(reaction), e.reactions.length > listed && h('span.quiet', `and ${e.reactions.length - listed} more`)];
}

export const eventList = found => h('ul.items.events', found.map(e => h('li.row', { key: e.id },
  h('div', h('a.main.mono', { href: to.event(e.id) }, e.tag), h('div.mono.quiet.clip', e.preview)), h('div', reactions(e)), h('span.quiet', when(e.time)))));

export const events = {
  title: () => 'Events',

  load: ({ get, query }) =>
    get('/events/search', { text: query.text, tag: globOf(query.tag), rule: query.rule, routine: query.routine, since: since(query), before: query.before, limit: 50 }),

  render({ data: { events: found, next, reached }, query }) {
    const nothing = Object.keys(query).length
      ? empty('No event matches', next ? `The search has gone back to ${moment(reached)}, and can go further.` : 'Widen the filters.')
      : empty('No event has come yet', 'Point a webhook at /hook/NAME, or send one:', 'natron emit TAG');
    return [
      heading('Events', period()),
      h('div.filters', filter('text', 'Search'), filter('tag', 'Tag'), filter('rule', 'Rule'),
        choice('routine', 'Kind', [['', 'Incoming'], ['true', 'Also of runs and jobs']])),
      card(null, found.length ? eventList(found) : nothing, older(next, found.length ? 'Older' : 'Search further back')),
    ];
  },
};

export const event = {
  title: ({ data: { e } }) => e.tag,

  async load({ get, id, may, data: before }) {
    const [e, why] = await Promise.all([before?.e.decided ? before.e : get(path`/events/${id}`), may('read') && get(path`/why/${id}`)]);
    return { e, why };
  },

  render(page) {
    const { e, why } = page.data;
    return [
      crumbs(page.may('read') && ['Events', to.list('events')]),
      heading(h('span.mono', e.tag), page.may('read') && h('a.button', { href: to.list('rules', { event: e.id }) }, 'Try it on today’s rules')),
      facts(['From', e.source], ['Sent by', e.run && h('a', { href: to.run(e.run) }, 'a run')], ['Came', [moment(e.time), ', ', when(e.time)]], ['Id', h('span.mono', e.id)]),
      h('div.pair',
        card('What came of it', why ? chain(why) : h('div.step', reactions(e))),
        card('Data', isBlank(e.data) ? empty('It has no data', 'Its tag is all that rules can go by.') : data(page, 'data', e.data, 200))),
    ];
  },
};
