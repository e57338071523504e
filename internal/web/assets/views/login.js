import { h } from '../lib/dom.js';
import { sentence } from '../lib/format.js';
import { brand } from '../parts/frame.js';
import { notice } from '../parts/layout.js';

export function login({ site, loginError, enter }) {
  const eauth = site.eauth ?? [];
  const onsubmit = event => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    enter('token' in fields ? { token: fields.token.trim() } : { eauth: eauth[0], ...fields });
  };
  const field = (label, props) => h('label', label, h('input', { required: true, autocapitalize: 'off', ...props }));
  return h('main.login', h('h1.brand', brand()), h('div.card',
    loginError && h('div', { role: 'alert' }, notice('bad', sentence(loginError))),
    eauth.length > 0 && h('form', { onsubmit },
      field('User', { name: 'username', autocomplete: 'username', autofocus: true }),
      field('Password', { name: 'password', type: 'password', autocomplete: 'current-password' }),
      eauth.length > 1 && h('label', 'Checked by', h('select', { name: 'eauth' }, eauth.map(name => h('option', name)))),
      h('button.primary', 'Log in')),
    h('form', { onsubmit },
      field('Token', { name: 'token', type: 'password', autocomplete: 'off', autofocus: !eauth.length }),
      h('button', { class: !eauth.length && 'primary' }, 'Log in with the token'),
      h('p.quiet', 'To make one, run this on the master:'), h('code', 'natron token create $USER admin'))));
}
