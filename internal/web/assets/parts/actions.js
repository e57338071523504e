import { draw, h } from '../lib/dom.js';
import { sentence } from '../lib/format.js';

export function toast(text, tone = 'good') {
  const box = document.getElementById('toast');
  draw(box, h('div.notice', { class: tone }, text));
  clearTimeout(box.hiding);
  box.hiding = setTimeout(() => draw(box), tone === 'good' ? 4000 : 12000);
}

// ask shows a dialog, and resolves to whether its action was chosen.
export function ask({ title, body, action, danger }) {
  const dialog = document.getElementById('dialog');
  draw(dialog, h('h2', { id: 'dialog-title' }, title), h('div', body), h('footer',
    h('button', { onclick: () => dialog.close() }, action ? 'Go back' : 'Close'),
    action && h('button', { class: danger ? 'danger' : 'primary', onclick: () => dialog.close('yes') }, action)));
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise(resolve => (dialog.onclose = () => resolve(dialog.returnValue === 'yes')));
}

// act returns a handler that does work once at a time, says how it went, and loads the page again.
// The work returns what to say, or nothing if it was called off.
export const act = (page, work) => async event => {
  event.preventDefault();
  if (page.ui.busy) return;
  page.ui.busy = true;
  try {
    const done = await work(event);
    if (done) toast(done);
  } catch (error) {
    const lost = error instanceof TypeError; // as fetch fails
    toast(lost ? 'The master did not answer. Look whether it was done before you try again.' : sentence(error.message), 'bad');
  }
  page.ui.busy = false;
  page.reload();
};
