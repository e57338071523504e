import { h } from '../lib/dom.js';
import { card, choice, empty, filter, heading, older } from '../parts/layout.js';
import { runTable } from '../parts/runs.js';

const limit = 50;

// globOf has a plain word find the tags that hold it.
export const globOf = text => (!text || /[*?[]/.test(text) ? text : `*${text}*`);

export const since = ({ hours }) => (Number(hours) > 0 ? new Date(Date.now() - hours * 3600e3).toISOString() : '');

export const period = () => choice('hours', 'Period', [['', 'Any time'], ['1', '1 h'], ['24', '24 h'], ['168', '7 d']]);

export const runs = {
  title: () => 'Runs',

  load({ get, query }) {
    const status = query.status === 'approval' ? { approval: 'true' } : { status: query.status };
    return get('/runs', { ...status, rule: query.rule, tag: globOf(query.tag), since: since(query), before: query.before, limit });
  },

  render({ data, query, may }) {
    const statuses = [['', 'All'], ['running', 'Running'], ['waiting', 'Waiting'], ['approval', 'Needs approval'], ['queued', 'Queued'], ['failed', 'Failed'], ['succeeded', 'Succeeded'], ['cancelled', 'Cancelled']];
    const none = may('read')
      ? empty('Nothing has run yet', 'Send an event that one of your rules matches, or start a runbook:', 'natron orch NAME')
      : empty('No run concerns you yet', 'You see your own runs, and those of the rules in your scopes. To see all, ask for the scope read.');
    const nothing = Object.keys(query).length ? empty('No run matches', 'Widen the filters. A rule goes by its whole name.') : none;
    return [
      heading('Runs', period()),
      h('div.filters', choice('status', 'Status', statuses), filter('tag', 'Tag of the event'), filter('rule', 'Rule')),
      card(null, data.length ? runTable(data) : nothing, older(data.length === limit && data.at(-1).id)),
    ];
  },
};
