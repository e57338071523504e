import { h } from '../lib/dom.js';
import { clock, number, sum } from '../lib/format.js';

// ceiling returns a round number that is at least n, and whose half is whole.
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [2, 4, 6, 8, 10].map(m => m * unit).find(top => top >= n);
}

// chart stacks, for each minute, the fields that series names as [field, tone]. Over a long time it shows means.
export function chart(minutes, series) {
  const per = Math.ceil(minutes.length / 72), bars = [];
  for (let i = 0; i < minutes.length; i += per) {
    const part = minutes.slice(i, i + per);
    bars.push({ start: part[0].start, values: series.map(([field]) => sum(part.map(m => m[field])) / part.length) });
  }
  const top = ceiling(Math.max(...bars.map(bar => sum(bar.values))));
  const words = values => series.map(([field], i) => `${number(Math.round(values[i] * 10) / 10)} ${field}`).join(', ');
  const totals = series.map(([field]) => sum(minutes.map(m => m[field])));
  return h('figure.chart',
    h('div.scale', { 'aria-hidden': 'true' }, [top, top / 2, 0].map(n => h('span', number(n)))),
    h('div.bars', { role: 'img', 'aria-label': `In all ${words(totals)}` }, bars.map(({ start, values }) =>
      h('div', { title: `${clock(start)}: ${words(values)}` }, series.map(([, tone], i) =>
        values[i] > 0 && h('span', { class: tone, style: { height: `${(100 * values[i]) / top}%` } }))))),
    h('div.times', { 'aria-hidden': 'true' }, h('span', clock(bars[0].start)), h('span', clock(bars[bars.length >> 1].start)), h('span', 'now')),
    h('figcaption', series.map(([field, tone], i) => h('span', { class: tone }, h('b', number(totals[i])), ` ${field}`))));
}
