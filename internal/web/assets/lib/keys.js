import { h } from './dom.js';
import { go, to } from './place.js';
import { ask } from '../parts/actions.js';

const sections = { o: '', r: 'runs', e: 'events', u: 'rules', m: 'minions' };

export function showKeys() {
  const keys = [
    ['g o', 'Overview'], ['g r', 'Runs'], ['g e', 'Events'], ['g u', 'Rules'], ['g m', 'Minions'],
    ['j k', 'Next and previous row'], ['Enter', 'Open it'], ['/', 'Filter'], ['↓', 'From a filter to its rows'], ['?', 'This list'],
  ];
  ask({ title: 'Keys', body: h('dl.keys', keys.map(([key, does]) => [h('dt', key.split(' ').map(k => h('kbd', k))), h('dd', does)])) });
}

const rowsIn = part => [...part.querySelectorAll('.row a.main, .answer > summary')];

// moveFocus begins at the chosen row, which may be the last of hundreds.
function moveFocus(by) {
  const rows = rowsIn(document), at = rows.indexOf(document.activeElement);
  (at < 0 ? document.querySelector('.row[aria-current] a.main') ?? rows[0] : rows[at + by])?.focus();
}

export function listenToKeys() {
  let last;
  addEventListener('keydown', event => {
    if (event.key === 'ArrowDown' && event.target.type === 'search') {
      event.preventDefault();
      return rowsIn(event.target.closest('.card') ?? document)[0]?.focus();
    }
    if (event.metaKey || event.ctrlKey || event.altKey || event.target.closest?.('input, textarea, select, dialog')) return;
    const { key } = event, before = last;
    last = key;
    if (before === 'g' && Object.hasOwn(sections, key)) go(to.list(sections[key]));
    else if (key === 'j' || key === 'k') moveFocus(key === 'j' ? 1 : -1);
    else if (key === '/') document.querySelector('main input[type=search]')?.focus();
    else if (key === '?') showKeys();
    else return;
    event.preventDefault();
  });
}
