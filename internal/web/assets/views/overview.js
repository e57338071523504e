import { path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, count, number, sentence, sum, took, when } from '../lib/format.js';
import { to } from '../lib/place.js';
import { chart } from '../parts/chart.js';
import { card, choice, empty, heading, notice } from '../parts/layout.js';
import { latestRuns, runTable } from '../parts/runs.js';
import { mark } from '../parts/status.js';
import { trail, trailOf } from '../parts/trail.js';

const listed = 5;

const tile = (label, href, figure, note, tone) => h('a.tile', { href, class: tone }, h('span', label), h('b', figure), h('small', note));

function tiles({ minutes, approvals, minions, backlog, backlog_since: since, open_runs: open, queued_steps: queued }) {
  const total = field => sum(minutes.map(m => m[field])), failed = total('failed');
  const absent = [minions.down && `${number(minions.down)} down`, minions.pending && `${count(minions.pending, 'key')} waiting`].filter(Boolean).join(', ');
  return h('div.tiles',
    tile('Failed runs', to.list('runs', { status: 'failed' }), number(failed), `of ${number(failed + total('succeeded') + total('cancelled'))} that ended`, failed > 0 && 'bad'),
    tile('Approvals', to.list('runs', { status: 'approval' }), approvals.length < 100 ? approvals.length : '100+', approvals.length ? ['oldest began ', when(approvals.at(-1).started)] : 'none waiting', approvals.length > 0 && 'held'),
    tile('Open runs', to.list('runs'), number(open), `${count(queued, 'step')} queued`),
    tile('Backlog', to.list('events'), number(backlog), backlog && since ? ['oldest came ', when(since)] : 'no event is waiting', backlog > 0 && Date.now() - new Date(since) > 5000 && 'held'),
    tile('Minions up', to.list('minions'), `${number(minions.up)} / ${number(minions.up + minions.down)}`, absent || (minions.up ? 'all present' : 'none yet'), minions.down > 0 && 'bad'));
}

const item = (status, run, time, ...below) => h('li.row', { key: run.id },
  h('div.line', mark(status), h('a.main', { href: to.run(run.id) }, run.name), h('span.mono.quiet.clip', run.tag ?? run.user), h('span.quiet.end', time)), h('div.below', below));

// A rule that fails starts no run, so nothing else on the page would show it.
function ruleErrors({ rule_errors: errors, minutes }) {
  return errors.length > 0 && card([`${count(sum(minutes.map(m => m.rule_errors)), 'error')} in rules`, h('a', { href: to.list('rules') }, 'See the rules')],
    h('ul.items', errors.map(({ rule, event, error, minute }) => h('li.row', { key: rule },
      h('div.line', mark('error'), h('a.main', { href: to.event(event) }, rule), h('span.clip', { title: error }, error), h('span.quiet.end', clock(minute)))))));
}

const all = status => h('a', { href: to.list('runs', { status }) }, 'See all');

export const overview = {
  title: () => 'Overview',

  async load(page) {
    const [now, latest] = await Promise.all([page.get('/overview', { minutes: page.query.minutes }), latestRuns(page)]);
    const [trails, asking] = await Promise.all([
      Promise.all(now.failures.slice(0, listed).map(async run => [run, await trailOf(page, run)])),
      Promise.all(now.approvals.slice(0, listed).map(run => page.get(path`/runs/${run.id}/outline`))),
    ]);
    return { now, latest, trails, asking };
  },

  render({ data: { now, latest, trails, asking } }) {
    return [
      heading('Overview', choice('minutes', 'Period', [['15', '15 min'], ['', '1 h'], ['360', '6 h'], ['1440', '24 h']])),
      now.refusing && notice('bad', h('strong', 'Events are being refused. '), sentence(now.refusing)),
      now.reload_error && notice('bad', h('strong', 'The edited rules did not load, so the old ones still serve.'), h('pre', now.reload_error)),
      tiles(now),
      ruleErrors(now),
      h('div.pair',
        card(['Latest failures', all('failed')], trails.length
          ? h('ul.items', trails.map(([run, found]) => item('failed', run, when(run.ended), trail(found))))
          : empty('No run has failed', 'One that does appears here, with the step and the minion at which it stopped.')),
        card(['Waiting for approval', all('approval')], asking.length
          ? h('ul.items', asking.map(run => item('waiting', run, took(run), run.steps.find(step => step.question)?.question.text)))
          : empty('Nobody is waited for', 'To have a runbook ask a person, give it this step:', 'natron.approval')),
        card('Events per minute', chart(now.minutes, [['events', 'busy']])),
        card('Runs per minute', chart(now.minutes, [['failed', 'bad'], ['cancelled', 'off'], ['succeeded', 'good']]))),
      card(['Latest runs', all('')], latest.length ? runTable(latest) : empty('Nothing has run yet', 'Send an event that one of your rules matches:', 'natron emit TAG')),
    ];
  },
};
