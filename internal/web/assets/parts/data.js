// Shows any data in the manner of YAML. Long data is cut short until more is asked for.
import { h } from '../lib/dom.js';

const firstLines = 60, longestLine = 4000;

export const isMap = v => v?.constructor === Object;
export const isBlank = v => v == null || v === '' || ((isMap(v) || Array.isArray(v)) && !Object.keys(v).length);

const diffTones = { '+': 'added', '-': 'removed', '@': 'hunk' };

// Each line is [indent, label, text, class].
function* textLines(text, indent, isDiff) {
  for (const line of text.replace(/\n$/, '').split(/\r?\n/)) {
    if (isDiff && /^(---|\+\+\+) ?$/.test(line)) continue; // they name no file
    for (let at = 0; at === 0 || at < line.length; at += longestLine) {
      yield [indent, '', line.slice(at, at + longestLine), isDiff && diffTones[line[0]]];
    }
  }
}

function* lines(v, indent = 0, label = '') {
  const deeper = label ? indent + 1 : indent;
  if (typeof v === 'string' && (v.trimEnd().includes('\n') || v.length > longestLine)) {
    if (label) yield [indent, label, ''];
    yield* textLines(v, deeper, label === 'diff:');
  } else if (typeof v === 'string' && v !== '') {
    yield [indent, label, v.replace(/\n$/, '')];
  } else if (isBlank(v) || !(isMap(v) || Array.isArray(v))) {
    yield [indent, label, JSON.stringify(v ?? null), 'literal'];
  } else {
    if (label) yield [indent, label, ''];
    for (const [key, item] of Object.entries(v)) yield* lines(item, deeper, isMap(v) ? `${key}:` : '-');
  }
}

// data needs a name that is its own on the page, to remember how much of it is open.
export function data(page, name, v, most = firstLines) {
  const open = (page.ui.lines ??= new Map()), limit = open.get(name) ?? most, shown = [];
  let more = false;
  for (const [indent, label, text, kind] of lines(v)) {
    if ((more = shown.length === limit)) break;
    shown.push(h('div', { class: kind, style: { '--indent': indent } }, label && h('span.label', `${label} `), text));
  }
  const onclick = () => {
    open.set(name, limit * 5);
    page.redraw();
  };
  return h('div.data', shown, more && h('button.more', { onclick }, 'Show more'));
}
