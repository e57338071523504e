import { Refusal } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { number, when } from '../lib/format.js';
import { to } from '../lib/place.js';
import { card, crumbs, empty, facts, heading, notice } from '../parts/layout.js';
import { latestRuns, runTable } from '../parts/runs.js';
import { badge, ranked } from '../parts/status.js';
import { eventList } from './events.js';
import { holding, loadRules, pauseButton, standing } from './rules.js';
import { triggerForm } from './trigger.js';

function outcomes(rule) {
  if (!ranked(rule.outcomes).length) return empty('No event has matched it yet', 'Each that does is counted here, by what came of it.');
  const unlisted = rule.throttled_keys - (rule.throttled?.length ?? 0);
  return h('div.step',
    h('div.outcomes', ranked(rule.outcomes).map(([outcome, n]) => h('div', h('b', number(n)), badge(outcome)))),
    rule.throttled && h('div.section', h('h3', 'Throttled keys'),
      h('div.chips', rule.throttled.map(key => h('code', key || 'all events')), unlisted > 0 && h('span.quiet', `and ${number(unlisted)} more`))));
}

export const rule = {
  title: ({ id }) => id,

  async load(page) {
    const { get, id, may } = page;
    const [{ rules }, runs, found] = await Promise.all([
      loadRules(get), latestRuns(page, { rule: id }).catch(error => (error.status === 403 ? null : Promise.reject(error))),
      may('read') && get('/events/search', { rule: id, limit: 8 }),
    ]);
    const rule = rules.find(({ name }) => name === id);
    if (!rule) throw new Refusal(404, `no rule called ${id} is serving`);
    return { rule, runs, events: found?.events };
  },

  render(page) {
    const { rule, runs, events } = page.data, all = list => h('a', { href: to.list(list, { rule: rule.name }) }, 'See all');
    const mono = text => text && h('span.mono', text);
    return [
      crumbs(['Rules', to.list('rules')]),
      heading([rule.name, standing(rule)], pauseButton(page, rule)),
      facts(['Tags', mono(rule.tags.join(', '))], ['When', mono(rule.when)], ['Cron', mono(rule.cron)], ['Next', rule.next_tick && when(rule.next_tick)],
        ['Starts', mono(rule.starts.join(', '))], ['Paused by', rule.paused_by], ['Now', holding(rule)]),
      rule.last_error && notice('bad', h('strong', 'Its last error, for ', h('a', { href: to.event(rule.last_error_event) }, 'this event')), h('pre', rule.last_error)),
      h('div.pair', card('Outcomes', outcomes(rule)), rule.may?.includes('trigger') && card('Start it by hand', triggerForm(page, rule))),
      runs?.length > 0 && card(['Latest runs', all('runs')], runTable(runs)),
      events?.length > 0 && card(['Latest events', all('events')], eventList(events)),
    ];
  },
};
