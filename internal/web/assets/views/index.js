import { Refusal } from '../lib/api.js';
import { sentence } from '../lib/format.js';
import { card, empty } from '../parts/layout.js';
import { event, events } from './events.js';
import { minion, minions } from './minions.js';
import { overview } from './overview.js';
import { rule } from './rule.js';
import { rules } from './rules.js';
import { run } from './run.js';
import { runs } from './runs.js';

const sections = new Map(Object.entries({ '': [overview], runs: [runs, run], events: [events, event], rules: [rules, rule], minions: [minions, minion] }));

const nowhere = { load: () => Promise.reject(new Refusal(404, 'the console has no page at this address')) };

export const viewAt = ({ section, id }) => sections.get(section)?.[id ? 1 : 0] ?? nowhere;

export function failure(error) {
  if (!(error instanceof Refusal)) return card(null, empty('The master does not answer', 'This page keeps trying. To see whether it is running:', 'natron runs list'));
  const titles = { 400: 'That cannot be shown', 403: 'You may not see this', 404: 'Not found' };
  return card(null, empty(titles[error.status] ?? 'Something went wrong', `${sentence(error.message)}.`));
}
