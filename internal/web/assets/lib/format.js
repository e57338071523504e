import { h } from './dom.js';

const numbers = new Intl.NumberFormat('en');
const minutes = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long', hourCycle: 'h23' });

export const number = n => numbers.format(n);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const clock = time => minutes.format(new Date(time));
export const moment = time => exact.format(new Date(time));
export const sum = values => values.reduce((a, b) => a + b, 0);
export const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  const s = Math.floor(ms / 1000), m = Math.floor(s / 60), hours = Math.floor(m / 60);
  if (s < 10) return `${(ms / 1000).toFixed(1)} s`;
  if (s < 60) return `${s} s`;
  if (m < 60) return `${m} min ${s % 60} s`;
  return hours < 24 ? `${hours} h ${m % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

// took returns how long a run or step took, or has taken so far.
export const took = ({ started, ended }) => (started ? duration((ended ? new Date(ended) : Date.now()) - new Date(started)) : '');

// when shows a time by its distance from now, and in full on hovering.
export function when(time) {
  const ms = Date.now() - new Date(time);
  const rough = duration(Math.abs(ms)).split(' ').slice(0, 2).join(' ').replace(/\.\d/, '');
  return h('time', { datetime: time, title: moment(time) }, Math.abs(ms) < 2000 ? 'just now' : ms > 0 ? `${rough} ago` : `in ${rough}`);
}
