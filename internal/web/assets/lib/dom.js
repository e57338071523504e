// A view is described anew each time, and the page is changed only where the description did.
// That keeps focus, scrolling and typed text through live updates. No text is ever parsed as markup.

const svg = 'http://www.w3.org/2000/svg';
// Characters that could hide or reorder the text around them.
const unseen = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

// isMap does not ask for the constructor, as data may have a key of that name.
export const isMap = v => v != null && Object.getPrototypeOf(v) === Object.prototype;

// h describes an element, as in h('a.button', {href}, 'text'). The properties may be left out.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const props = isMap(children[0]) ? { ...children.shift() } : {};
  props.class = [...classes, props.class].filter(Boolean).join(' ') || undefined;
  return new Part(tag, props, partsOf(children));
}

class Part {
  constructor(tag, props, children) {
    Object.assign(this, { tag, props, children });
  }
}

// An absent child keeps its place as empty text, so that those after it are not taken for it.
function partsOf(children) {
  return children.flat(Infinity).map(child => {
    if (child instanceof Part) return child;
    const text = child == null || child === false ? '' : String(child);
    return new Part('', { text: text.replace(unseen, c => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`) }, []);
  });
}

const drawn = new WeakMap();

// draw makes an element's children match their descriptions.
export function draw(parent, ...children) {
  fill(parent, partsOf(children));
}

// refill updates the children where they stand, if they are still the same ones, as they nearly always are.
function refill(parent, parts) {
  let node = parent.firstChild;
  for (const { tag, props } of parts) {
    const was = drawn.get(node);
    if (was?.tag !== tag || was.props.key !== props.key) return false;
    node = node.nextSibling;
  }
  if (node) return false;
  node = parent.firstChild;
  for (const part of parts) {
    update(node, part);
    node = node.nextSibling;
  }
  return true;
}

function fill(parent, parts) {
  if (refill(parent, parts)) return;
  const name = (part, i) => part.tag + (part.props.key === undefined ? `@${i}` : `=${part.props.key}`);
  const old = new Map([...parent.childNodes].filter(node => drawn.has(node)).map((node, i) => [name(drawn.get(node), i), node]));
  const nodes = parts.map((part, i) => {
    const node = old.get(name(part, i)) ?? create(parent, part.tag);
    old.delete(name(part, i));
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, parts[i]);
  });
}

function create(parent, tag) {
  if (!tag) return document.createTextNode('');
  return tag === 'svg' || parent.namespaceURI === svg ? document.createElementNS(svg, tag) : document.createElement(tag);
}

function update(node, part) {
  const before = drawn.get(node)?.props ?? {};
  drawn.set(node, part);
  if (!part.tag) {
    if (before.text !== part.props.text) node.data = part.props.text;
    return;
  }
  fill(node, part.children);
  for (const name in before) if (!(name in part.props)) set(node, name, undefined, before[name]);
  for (const name in part.props) if (before[name] !== part.props[name]) set(node, name, part.props[name], before[name]);
}

function set(node, name, value, before) {
  if (name === 'key') return;
  if (name === 'style') {
    for (const property in { ...before, ...value }) if (before?.[property] !== value?.[property]) node.style.setProperty(property, value?.[property] ?? '');
  } else if (name === 'value' && node.tagName !== 'OPTION' && node.tagName !== 'BUTTON') {
    if (node !== document.activeElement) node.value = value ?? '';
  } else if (name === 'checked' || name.startsWith('on')) node[name] = value || null;
  else if (value == null || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? '' : value);
}
