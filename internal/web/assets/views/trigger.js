// The form that is made from a rule's params.
import { get, parse, path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { go, to } from '../lib/place.js';
import { act } from '../parts/actions.js';

const shown = v => (typeof v === 'string' ? v : JSON.stringify(v));
const startOf = param => (param.default === undefined ? '' : shown(param.default));
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const choicesOf = param => param.choices ?? (param.type === 'boolean' ? [true, false] : null);

function control(param, name) {
  const { type, required, default: usual } = param, choices = choicesOf(param);
  if (choices && type === 'list') {
    return h('span.chips', choices.map((choice, i) => h('label', h('input', { type: 'checkbox', name, value: i, checked: usual?.some(item => same(item, choice)) }), shown(choice))));
  }
  if (choices) {
    return h('select', { id: name, name, required }, usual === undefined && h('option', { value: '' }), choices.map((choice, i) => h('option', { value: i, selected: same(choice, usual) }, shown(choice))));
  }
  const common = { id: name, name, required, value: startOf(param), spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off' };
  if (type === 'list' || type === 'map') return h('textarea', { ...common, rows: 2, placeholder: type === 'list' ? '["a", "b"]' : '{"key": "value"}' });
  if (common.value.includes('\n')) return h('textarea', { ...common, rows: 3 }); // an input would drop the line ends
  return h('input', { ...common, ...(type !== 'string' && { type: 'number', step: type === 'integer' ? 1 : 'any' }) });
}

// valueOf returns nothing for a field that is as it was, and leaves that to the rule's default.
function valueOf(param, texts) {
  const choices = choicesOf(param), text = texts[0]?.replaceAll('\r\n', '\n');
  if (choices && param.type === 'list') return texts.length || param.default || param.required ? texts.map(i => choices[i]) : undefined;
  if (choices) return choices[text];
  if (text === startOf(param)) return undefined;
  if (param.type === 'string') return text;
  if (!text.trim()) throw new Error(`the parameter ${param.name} needs a value`);
  // A browser takes numbers such as .5 and 007, and JSON does not.
  if (param.type === 'integer' && /^-?\d+$/.test(text)) return parse(`[${BigInt(text)}]`)[0];
  if (param.type === 'integer' || param.type === 'number') return Number(text);
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`the parameter ${param.name} must be written as JSON: ${error.message}`);
  }
}

export function triggerForm(page, { name, params = [] }) {
  const onsubmit = act(page, async ({ target }) => {
    const fields = new FormData(target);
    const { id } = await post('/rules/trigger', { rule: name, params: Object.fromEntries(params.map((p, i) => [p.name, valueOf(p, fields.getAll(`param${i}`))])) });
    // If no run comes of it soon, the event's page says why.
    const event = await get(path`/events/${id}`, { decided: 'true' }, AbortSignal.timeout(3000)).catch(() => null);
    const runs = event?.reactions.flatMap(reaction => reaction.runs ?? []) ?? [];
    go(runs.length === 1 ? to.run(runs[0]) : to.event(id));
  });
  return h('form.step.trigger', { onsubmit },
    params.map((param, i) => h('div.field', { key: param.name },
      h('label', { for: `param${i}` }, param.name, h('span.quiet', ` ${param.type}${param.required ? '' : ', optional'}`)),
      control(param, `param${i}`), param.help && h('small.quiet', param.help))),
    !params.length && h('p.quiet', 'It has no parameters.'),
    h('button.primary', `Start ${name}`));
}
