// Calls to /api/v1. The cookie counts only together with the header that is sent here.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// search returns a query string without the parameters that are empty.
export function search(params) {
  const text = new URLSearchParams(Object.entries(params).filter(([, v]) => v != null && v !== '')).toString();
  return text && `?${text}`;
}

// parse reads JSON, and keeps the digits of integers that a Number would round.
export function parse(text) {
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, v, at) => (Number.isInteger(v) && !Number.isSafeInteger(v) && at ? JSON.rawJSON(at.source) : v));
}

async function call(path, options) {
  const response = await fetch(`/api/v1${path}`, { ...options, headers: { 'Natron-Console': '1' } });
  const text = await response.text();
  if (response.ok) return parse(text);
  const ours = response.headers.get('Content-Type') === 'application/json';
  throw new Refusal(response.status, ours ? JSON.parse(text).error : `the answer was ${response.status} ${response.statusText}`);
}

export const get = (path, params = {}, signal) => call(path + search(params), { signal });

// post takes a value, or JSON as text.
export const post = (path, body = {}) => call(path, { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) });

// path is a tag for templates that escapes what is put in: path`/runs/${id}`.
export const path = (texts, ...values) => String.raw({ raw: texts }, ...values.map(encodeURIComponent));
