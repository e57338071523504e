import { h } from '../lib/dom.js';

const ring = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5';
const drawings = {
  good: `${ring}M5.3 8.2l1.9 1.9l3.5-3.9`,
  bad: `${ring}M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4`,
  busy: 'M8 1.75a6.25 6.25 0 1 1-6.25 6.25',
  held: `${ring}M8 4.8V8l2.2 1.4`,
  off: `${ring}M5.3 8h5.4`,
  idle: ring,
  unsure: `${ring}M4.9 8.6c1-2 2.1-1.6 3.1-.6s2.1 1.4 3.1-.6`,
  overview: 'M2 13.5h12M4 11V7.5M8 11V2.5M12 11V5.5',
  runs: 'M4.5 2.7v10.6L13 8z',
  events: 'M9 1.5L3.5 9H7.7L7 14.5L12.5 7H8.3z',
  rules: 'M2 3h12L9.5 8.5V13l-3-1.5v-3z',
  minions: 'M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.01M5 11.25h.01',
  theme: `${ring}M8 1.75v12.5M8 5h5.4M8 8h6.2M8 11h5.4`,
  keys: 'M1.5 4h13v8h-13zM4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01M5 9.5h6',
  leave: 'M6.5 2.5h-4v11h4M6.5 8H14m-3-3l3 3l-3 3',
};

export const icon = name => h('svg.icon', { class: name === 'busy' && 'spin', viewBox: '0 0 16 16', 'aria-hidden': 'true' }, h('path', { d: drawings[name] }));
