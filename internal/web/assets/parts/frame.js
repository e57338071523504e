// What surrounds every view.
import { h } from '../lib/dom.js';
import { showKeys } from '../lib/keys.js';
import { to } from '../lib/place.js';
import { act } from './actions.js';
import { icon } from './icons.js';
import { notice } from './layout.js';

export const brand = () => [h('img', { src: '/ui/assets/icon.svg', alt: '' }), h('span', 'natron')];

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem('theme', (dataset.theme = dark ? 'light' : 'dark'));
}

const tool = (name, label, onclick) => h('button.tool', { class: name, 'aria-label': label, title: label, onclick }, icon(name));

const followers = ['read', 'trigger', 'approve', 'cancel', 'retry'];
const sections = [
  ['', 'Overview', ['read']], ['runs', 'Runs', [...followers, 'runner', 'wheel', 'exec']], ['events', 'Events', ['read']],
  ['rules', 'Rules', [...followers, 'pause']], ['minions', 'Minions', ['read']],
];

// sectionsFor returns the sections that one of the caller's scopes opens.
export const sectionsFor = caller => sections.filter(([, , scopes]) => scopes.some(scope => caller.may.includes(scope)));

export function frame(app, content) {
  const { page, caller, offline, paused } = app;
  return [
    h('button.skip', { onclick: () => document.querySelector('main').focus() }, 'Skip to the content'),
    h('header.top',
      h('a.brand', { href: to.list('') }, brand()),
      h('nav.sections', { 'aria-label': 'Sections' }, sectionsFor(caller).map(([name, text]) =>
        h('a', { href: to.list(name), 'aria-current': page.section === name && 'page' }, icon(name || 'overview'), text))),
      h('button.live', { class: offline ? 'bad' : paused ? 'held' : 'good', title: paused ? 'Follow changes' : 'Stop following changes', onclick: () => app.pause(!paused) },
        offline ? 'Offline' : paused ? 'Frozen' : 'Live'),
      tool('keys', 'Keys', showKeys), tool('theme', 'Switch between light and dark', switchTheme),
      h('span.user', caller.user), tool('leave', 'Log out', act(page, app.leave))),
    h('main', { key: page.pathname, tabindex: -1 },
      offline && !page.error && notice('bad', h('strong', 'The master does not answer.'), ' This is what it last said. Trying again…'),
      content),
  ];
}
