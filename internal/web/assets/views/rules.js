import { path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, number, when } from '../lib/format.js';
import { to } from '../lib/place.js';
import { act } from '../parts/actions.js';
import { card, empty, filter, heading, notice, pager, table } from '../parts/layout.js';
import { badge, meter, ranked, tally } from '../parts/status.js';
import { tryBox } from './try.js';

const limit = 100;

export const standing = rule => badge(rule.paused ? 'paused' : 'active');

export function pauseButton(page, rule) {
  const onclick = act(page, async () => {
    await post(rule.paused ? '/rules/resume' : '/rules/pause', { rule: rule.name });
    return rule.paused ? `${rule.name} reacts again.` : `${rule.name} is paused. Events that come meanwhile start nothing, not even when it resumes.`;
  });
  return rule.may?.includes('pause') && h('button', { onclick, 'aria-label': `${rule.paused ? 'Resume' : 'Pause'} ${rule.name}` }, rule.paused ? 'Resume' : 'Pause');
}

// holding says what a rule's controls hold.
export function holding(rule) {
  return [
    rule.running && `${number(rule.running)} running`, rule.queued && `${number(rule.queued)} queued`,
    rule.debouncing && `${number(rule.debouncing)} debouncing`, rule.throttled_keys && `${count(rule.throttled_keys, 'key')} throttled`,
  ].filter(Boolean).join(', ');
}

// loadRules joins the entries in Salt's form that have one tag, since they are counted and paused as one.
export async function loadRules(get) {
  const list = await get('/rules'), named = Map.groupBy(list.rules, rule => rule.name);
  return { ...list, rules: [...named.values()].map(same => ({ ...same[0], starts: same.flatMap(rule => rule.starts ?? []) })) };
}

// The name of a rule in Salt's form is its tag, so its files say more.
function subtitle(rule) {
  if (rule.name === rule.tags.join(',')) return h('div.mono.quiet.clip', rule.starts.join(', '));
  if (rule.tags.length) return h('div.mono.quiet.clip', rule.tags.join(', '));
  return h('div.quiet.clip', rule.cron ? [rule.cron, rule.next_tick && [', next ', when(rule.next_tick)]] : 'started by hand');
}

export const rules = {
  title: () => 'Rules',
  shown: ({ query }, arrived) => arrived && query.event && document.querySelector('.try button')?.click(),

  async load({ get, query, data }) {
    const [list, sample] = await Promise.all([loadRules(get), query.event && (data?.sample ?? get(path`/events/${query.event}`))]);
    return { ...list, sample };
  },

  render(page) {
    const { rules: all, reload_error: broken, sample } = page.data, text = page.query.text?.toLowerCase() ?? '';
    const found = all.filter(rule => [rule.name, ...rule.tags, ...rule.starts].join(' ').toLowerCase().includes(text)), offset = Number(page.query.offset ?? 0);
    const list = table(found.slice(offset, offset + limit), rule => rule.name,
      ['Status', 'status wide', standing],
      ['Rule', '', rule => [h('a.main', { href: to.rule(rule.name) }, rule.name), subtitle(rule),
        rule.last_error && h('div.clip.bad.tinted', { title: rule.last_error }, `Last error: ${rule.last_error}`)]],
      ['Outcomes', 'fair', rule => (ranked(rule.outcomes).length ? [meter(rule.outcomes), h('div.quiet.clip', tally(rule.outcomes))] : h('span.quiet', 'No event yet'))],
      ['Now', 'status wide quiet', holding],
      ['', 'time', rule => pauseButton(page, rule)]);
    const nothing = all.length ? empty('No rule matches', 'Widen the filter.') : empty('There are no rules', 'Add one to the master’s settings. It serves within a second.', 'reactor: [{tag: salt/netapi/hook/deploy, orchestrate: deploy}]');
    const parts = [card(null, found.length ? list : nothing, pager(found.length, limit)), tryBox(page, sample)];
    return [
      heading('Rules', filter('text', 'Name, tag or file')),
      broken && notice('bad', h('strong', 'The edited rules did not load, so these older ones still serve.'), h('pre', broken)),
      sample ? parts.reverse() : parts,
    ];
  },
};
