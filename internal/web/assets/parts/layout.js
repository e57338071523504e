import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { go, here, withQuery } from '../lib/place.js';

export const heading = (title, ...rest) => h('header.heading', h('h1', title), rest);

export const crumbs = (...links) => h('nav.crumbs', { 'aria-label': 'Breadcrumb' }, links.filter(Boolean).map(([text, href]) => h('a', { href }, text)));

export const card = (title, ...content) => h('section.card', title && h('header', h('h2', [title].flat()[0]), [title].flat().slice(1)), content);

// empty says why there is nothing, and what to do next.
export const empty = (title, advice, command) => h('div.empty', h('strong', title), h('p', advice), command && h('code', command));

export const notice = (tone, ...content) => h('div.notice', { class: tone }, content);

export const facts = (...pairs) => h('dl.facts', pairs.filter(pair => pair?.[1]).map(([name, fact]) => h('div', h('dt', name), h('dd', fact))));

// table takes columns as [title, class, cell(item)]. A click on a row follows its a.main.
export function table(items, key, ...columns) {
  return h('table',
    h('thead', h('tr', columns.map(([title, kind]) => h('th', { class: kind, scope: 'col' }, title)))),
    h('tbody', items.map(item => h('tr.row', { key: key(item) }, columns.map(([, kind, cell]) => h('td', { class: kind }, cell(item)))))));
}

const narrow = (name, value) => withQuery({ [name]: value, before: '', offset: '' });

// filter is a text box that keeps a parameter of the address.
export function filter(name, label) {
  const oninput = ({ target }) => {
    clearTimeout(target.typing);
    target.typing = setTimeout(() => target.isConnected && go(narrow(name, target.value.trim()), { replace: true }), 200);
  };
  return h('input', { type: 'search', name, placeholder: label, 'aria-label': label, value: here().query[name], oninput, spellcheck: 'false', autocapitalize: 'off' });
}

// choice is a row of links, one for each [value, label] of a parameter.
export function choice(name, label, options) {
  return h('div.choice', { role: 'group', 'aria-label': label }, options.map(([value, text]) =>
    h('a', { key: value, href: narrow(name, value), 'aria-current': (here().query[name] ?? '') === value && 'true' }, text)));
}

// older pages through the past, given the id from which to go on.
export function older(next, text = 'Older') {
  const { before } = here().query;
  return (before || next) && h('footer.pager',
    before && h('a.button', { href: withQuery({ before: '' }) }, 'Newest'),
    next && h('a.button', { href: withQuery({ before: next }) }, text));
}

// pager pages through a list of known length.
export function pager(total, size) {
  const offset = Number(here().query.offset ?? 0);
  return (total > size || offset > 0) && h('footer.pager',
    h('span.quiet', `${number(Math.min(offset + 1, total))}–${number(Math.min(offset + size, total))} of ${number(total)}`),
    offset > 0 && h('a.button', { href: withQuery({ offset: Math.max(offset - size, 0) || '' }) }, 'Previous'),
    offset + size < total && h('a.button', { href: withQuery({ offset: offset + size }) }, 'Next'));
}
