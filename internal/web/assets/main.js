// Loads the view that the address names, and loads it again whenever the master's log moves on.
//
// A view has load(page) and render(page). It may have title(page), shown(page), which follows a change of
// address, run(page), which names the one run on which it depends, and still(page), if no time on it counts up.
import { get, post, Refusal } from './lib/api.js';
import { draw } from './lib/dom.js';
import { listenToKeys } from './lib/keys.js';
import { followLinks, go, here, to } from './lib/place.js';
import { frame, sectionsFor } from './parts/frame.js';
import { failure, viewAt } from './views/index.js';
import { login } from './views/login.js';

const app = { site: null, caller: null, loginError: '', offline: false, paused: false, page: null, following: null, enter, leave, pause };

const rest = ms => new Promise(resolve => setTimeout(resolve, ms));

function redraw() {
  const { page, caller } = app;
  if (!caller) {
    document.title = 'Log in · natron';
    return draw(document.getElementById('app'), login(app));
  }
  const content = page.error ? failure(page.error) : page.data && page.view.render(page);
  document.title = [page.data && page.view.title?.(page), 'natron'].filter(Boolean).join(' · ');
  draw(document.getElementById('app'), frame(app, content));
}

// show keeps the data on screen while only the query changes, so that filters do not flicker.
function show() {
  app.following?.abort();
  if (!app.caller) return redraw();
  const may = scope => app.caller.may.includes(scope);
  if (!here().section && !may('read')) return go(to.list(sectionsFor(app.caller)[0]?.[0] ?? 'runs'), { replace: true });
  const { signal } = (app.following = new AbortController());
  const same = app.page?.pathname === location.pathname;
  const page = {
    ...here(), pathname: location.pathname, view: viewAt(here()), may, redraw, reload: show,
    ui: same ? app.page.ui : {}, get: (path, params) => get(path, params, signal),
  };
  if (same) page.data = app.page.data;
  follow(page, signal, !same);
}

async function follow(page, signal, arrived) {
  for (let mark = 0, first = true; !signal.aborted; first = false) {
    const began = performance.now();
    try {
      page.data = await page.view.load(page);
      [page.error, app.offline] = [null, false];
    } catch (error) {
      if (signal.aborted || !take(page, error)) return;
    }
    if (signal.aborted) return;
    app.page = page;
    redraw();
    if (first) settle(page, arrived);
    // A view that is dear to load is loaded less often.
    await rest(app.offline || page.error ? 2000 : Math.max(400, 4 * (performance.now() - began)));
    if (app.paused || document.hidden) return;
    if (page.error) continue;
    try {
      ({ mark } = await page.get('/changes', { after: mark, run: page.view.run?.(page) }));
    } catch {
      // The next load will tell what is wrong.
    }
  }
}

// take notes why a view did not load, and reports whether to go on.
function take(page, error) {
  if (error.status === 401) {
    Object.assign(app, { caller: null, page: null, loginError: 'Your session has ended. Log in again.' });
    redraw();
    return false;
  }
  app.offline = !(error instanceof Refusal) || error.status > 500;
  page.error = app.offline && page.data ? null : error;
  return true;
}

function settle(page, arrived) {
  if (arrived) {
    scrollTo(0, history.state?.scrollY ?? 0);
    document.querySelector('main').focus({ preventScroll: true });
  }
  if (!page.error) page.view.shown?.(page, arrived);
}

// tick keeps the times counting up, and does so less often on a page that is dear to draw.
function tick() {
  const { page } = app, began = performance.now();
  setTimeout(() => setTimeout(tick, Math.max(1000, 20 * (performance.now() - began))));
  if (page?.data && !document.hidden && !page.view.still?.(page)) redraw();
}

function pause(paused) {
  app.paused = paused;
  show();
}

async function enter(credentials) {
  try {
    Object.assign(app, { caller: await post('/session', credentials), loginError: '' });
  } catch (error) {
    app.loginError = error instanceof Refusal ? error.message : 'The master does not answer.';
  }
  show();
}

async function leave() {
  await post('/session/end');
  Object.assign(app, { caller: null, page: null });
  show();
}

// A token in the link's fragment reaches no server's log, and leaves the address at once.
async function start() {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token) history.replaceState(null, '', location.pathname + location.search);
  app.site ??= await (await fetch('/ui/site.json')).json();
  if (token) return enter({ token });
  app.caller = await get('/session').catch(() => null);
  show();
}

followLinks(show);
listenToKeys();
addEventListener('hashchange', () => location.hash && start());
document.addEventListener('visibilitychange', () => !document.hidden && !app.paused && show());
tick();
await start();
