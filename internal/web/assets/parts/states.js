// What a minion returns from applying states.
import { h, isMap } from '../lib/dom.js';
import { duration } from '../lib/format.js';
import { data, isBlank } from './data.js';
import { mark } from './status.js';

// statesIn returns the states in the order in which they ran, or nothing for any other return.
export function statesIn(returned) {
  const entries = isMap(returned) ? Object.entries(returned) : [];
  if (!entries.length || !entries.every(([key, state]) => key.includes('_|-') && isMap(state))) return null;
  return entries.map(([key, state]) => {
    const parts = key.split('_|-');
    const status = state.result === false ? 'failed' : state.result === null ? 'would change' : 'ok';
    return { key, status, id: parts[1], fun: `${parts[0]}.${parts.at(-1)}`, changes: state.changes, comment: String(state.comment ?? ''), ms: state.duration, turn: state.__run_num__ };
  }).sort((a, b) => a.turn - b.turn);
}

export const firstLine = text => String(text).trimStart().slice(0, 300).split('\n')[0];
export const lastLine = text => String(text).trimEnd().slice(-2000).split('\n').at(-1).slice(0, 300);

// gist says in one line how a job went on a minion.
export function gist(answer) {
  const states = statesIn(answer.return), failed = states?.find(state => state.status === 'failed');
  if (failed) return `${failed.id}: ${failed.changes?.stderr ? lastLine(failed.changes.stderr) : firstLine(failed.comment)}`;
  const undone = states?.filter(state => state.status === 'would change').length;
  if (undone) return `${undone} of ${states.length} states would change`;
  if (states) return `${states.filter(state => !isBlank(state.changes)).length} of ${states.length} states changed`;
  if (answer.reason || answer.return === null) return answer.reason ?? '';
  const { return: said, status, retcode } = answer;
  if (status === 'ok') return firstLine(typeof said === 'string' ? said : JSON.stringify(said));
  // A command has its error last, and files that did not render come as a list of errors.
  const output = said?.stderr ?? said;
  const cause = typeof output === 'string' ? lastLine(output) : firstLine(typeof said?.[0] === 'string' ? said[0] : JSON.stringify(said));
  return retcode > 1 || !cause ? `${cause} (exit code ${retcode})`.trim() : cause;
}

// returned shows a return. Of states, those that failed or changed something are in view, and the rest on request.
export function returned(page, name, value) {
  const states = statesIn(value);
  if (!states) return data(page, name, value);
  const show = state => h('li', { key: state.key },
    h('div.line', mark(state.status), h('b', state.id), h('span.quiet', state.fun), typeof state.ms === 'number' && h('span.quiet.end', duration(state.ms))),
    state.comment && h('p.comment', state.comment), !isBlank(state.changes) && data(page, name + state.key, state.changes));
  const quiet = states.filter(state => state.status === 'ok' && isBlank(state.changes));
  return [
    h('ul.states', states.filter(state => state.status !== 'ok' || !isBlank(state.changes)).map(show)),
    quiet.length > 0 && h('details', h('summary', `${quiet.length} unchanged`), h('ul.states', quiet.map(show))),
  ];
}
