// Shows any data in the manner of YAML. Of long data it shows both ends, as output has its errors last.
import { h, isMap } from '../lib/dom.js';
import { count } from '../lib/format.js';

const firstLines = 60, mostLines = 5000, longestLine = 500;

export const isBlank = v => v == null || v === '' || (Array.isArray(v) && !v.length) || (isMap(v) && !Object.keys(v).length);

const diffTones = { '+': 'added', '-': 'removed', '@': 'hunk' };

// Each line is [indent, label, text, class].
function addText(lines, text, indent, isDiff) {
  for (const line of text.replace(/\n$/, '').split(/\r?\n/)) {
    if (isDiff && /^(---|\+\+\+) ?$/.test(line)) continue; // they name no file
    for (let at = 0; at === 0 || at < line.length; at += longestLine) {
      lines.push([indent, '', line.slice(at, at + longestLine), isDiff && diffTones[line[0]]]);
    }
  }
}

function add(lines, v, indent = 0, label = '') {
  const deeper = label ? indent + 1 : indent;
  if (typeof v === 'string' && (v.trimEnd().includes('\n') || v.length > longestLine)) {
    if (label) lines.push([indent, label, '']);
    addText(lines, v, deeper, label === 'diff:');
  } else if (typeof v === 'string' && v !== '') {
    lines.push([indent, label, v.replace(/\n$/, '')]);
  } else if (isBlank(v) || !(isMap(v) || Array.isArray(v))) {
    lines.push([indent, label, JSON.stringify(v ?? null), 'literal']);
  } else {
    if (label) lines.push([indent, label, '']);
    for (const [key, item] of Object.entries(v)) add(lines, item, deeper, isMap(v) ? `${key}:` : '-');
  }
  return lines;
}

function download(v) {
  const isText = typeof v === 'string', link = document.createElement('a');
  link.download = isText ? 'natron.txt' : 'natron.json';
  link.href = URL.createObjectURL(new Blob([isText ? v : JSON.stringify(v, null, 2)], { type: 'application/octet-stream' }));
  link.click();
  URL.revokeObjectURL(link.href);
}

const line = ([indent, label, text, kind]) => h('div', { class: kind, style: { '--indent': indent } }, label && h('span.label', `${label} `), text);

// data needs a name that is its own on the page, to remember its lines and how many of them are open.
export function data(page, name, v, most = firstLines) {
  const boxes = (page.ui.boxes ??= new Map()), box = boxes.get(name) ?? { limit: most };
  if (!box.lines || box.v !== v) boxes.set(name, Object.assign(box, { v, lines: add([], v) }));
  const { lines, limit } = box, half = Math.floor(limit / 2);
  if (lines.length <= limit + 3) return h('div.data', lines.map(line));
  const onclick = () => {
    box.limit = Math.min(limit * 5, mostLines);
    page.redraw();
  };
  return h('div.data', lines.slice(0, half).map(line),
    h('p.more', { key: 'more' }, `${count(lines.length - 2 * half, 'line')} left out`,
      limit < mostLines && h('button', { onclick }, 'Show more'), h('button', { onclick: () => download(v) }, 'Download all')),
    lines.slice(-half).map(line));
}
