// The address holds all that a view shows, so that any view can be linked to.
import { path, search } from './api.js';

export const root = '/ui/';

export const to = {
  list: (name, params = {}) => root + name + search(params),
  run: (id, params = {}) => root + path`runs/${id}` + search(params),
  event: id => root + path`events/${id}`,
  rule: name => root + path`rules/${name}`,
  minion: id => root + path`minions/${id}`,
};

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // the API will say that there is no such thing
  }
}

export function here() {
  const [section = '', id, tab] = location.pathname.slice(root.length).split('/').filter(Boolean).map(decode);
  return { section, id, tab, query: Object.fromEntries(new URLSearchParams(location.search)) };
}

// withQuery returns the present address with some parameters changed.
export const withQuery = changes => location.pathname + search({ ...here().query, ...changes });

export function go(address, { replace = false } = {}) {
  if (!replace) history.replaceState({ scrollY }, ''); // for coming back
  history[replace ? 'replaceState' : 'pushState'](null, '', address);
  dispatchEvent(new Event('navigated'));
}

// followLinks has links within the console change the view without loading the page again.
export function followLinks(changed) {
  addEventListener('navigated', changed);
  addEventListener('popstate', () => {
    if (document.activeElement.type === 'search') document.activeElement.blur(); // or it would keep its text
    document.getElementById('dialog').close(); // its question was about the page that is left
    changed();
  });
  addEventListener('click', event => {
    if (event.defaultPrevented || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    const target = event.target.closest('a, button, input, summary, label');
    const row = target || !getSelection().isCollapsed ? null : event.target.closest('.row');
    const address = (row?.querySelector('a.main') ?? target)?.getAttribute('href');
    if (!address?.startsWith(root)) return;
    event.preventDefault();
    go(address);
  });
}
