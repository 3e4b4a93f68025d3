// Strict reading of signed files, by the shapes that shapes.py takes from the Python types.

const RULES = JSON.parse(byId("rules").textContent);

/** A check said no. The message is for the reader. */
class Refusal extends Error {}

function insist(condition, message) {
  if (!condition) throw new Refusal(message);
}

/** What `check` returns, or null if it says no. */
const unlessRefused = (check) => check().catch((error) => (error instanceof Refusal ? null : Promise.reject(error)));

const utf8 = (text) => new TextEncoder().encode(text);
const isBase64 = (text) => text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text);
const fromBase64 = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
const toBase64 = (bytes) => btoa(String.fromCharCode(...bytes));

const DAMAGED = "The file is damaged, is not an attestation, or was made by a later version than this page.";

function decode(bytes, shape) {
  // 1.0 is no integer to `harness verify`. Boxing marks it, in browsers that show the source text.
  const mark = (_, value, { source = "" } = {}) => (typeof value === "number" && /[.e]/i.test(source) ? Object(value) : value);
  let parsed;
  try {
    parsed = JSON.parse(new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes), mark);
  } catch {
    throw new Refusal(DAMAGED);
  }
  return conform(parsed, shape);
}

/** The value with its defaults filled in and its fields in order, so that equal values have equal JSON. */
function conform(value, shape) {
  const need = (condition) => insist(condition, DAMAGED);
  const isObject = value !== null && Object.getPrototypeOf(value) === Object.prototype;
  // With no prototype, a group called "constructor" is a name like any other.
  const record = (pairs) => Object.setPrototypeOf(Object.fromEntries(pairs), null);
  switch (shape.is) {
    case "struct": {
      need(isObject && Object.keys(value).every((name) => Object.hasOwn(shape.fields, name)));
      const given = { ...shape.defaults, ...value };
      const fields = Object.entries(shape.fields).filter(([name]) => Object.hasOwn(given, name) || !shape.absent.includes(name));
      need(fields.every(([name]) => Object.hasOwn(given, name)));
      return record(fields.map(([name, inner]) => [name, conform(given[name], inner)]));
    }
    case "dict":
      need(isObject);
      return record(Object.entries(value).map(([name, inner]) => [name, conform(inner, shape.of)]));
    case "list":
      need(Array.isArray(value) && !(value.length < shape.min_length || value.length > shape.max_length));
      return value.map((item) => conform(item, shape.of));
    case "tuple":
      need(Array.isArray(value) && value.length === shape.of.length);
      return value.map((item, at) => conform(item, shape.of[at]));
    case "union": { // Of null and either one type, or structs that their `kind` tells apart.
      if (value === null) return null;
      const members = shape.of.filter((member) => member.is !== "null");
      return conform(value, members.find((member) => member.fields?.kind?.of?.includes(value.kind)) ?? members[0]);
    }
    case "int":
    case "float": {
      const number = shape.is === "float" && value instanceof Number ? value.valueOf() : value;
      need(shape.is === "int" ? Number.isInteger(number) : Number.isFinite(number));
      need(!(number < shape.ge || number <= shape.gt || number > shape.le || number >= shape.lt));
      return number;
    }
    case "str": {
      need(typeof value === "string" && value.isWellFormed?.() !== false);
      // Python counts code points, where `length` counts an emoji twice.
      const { length } = [...value];
      need(!(length < shape.min_length || length > shape.max_length));
      // Python's \w takes in every script.
      const pattern = shape.pattern?.replace("[^\\W_]", "[\\p{L}\\p{N}]").replace("\\w", "\\p{L}\\p{N}_");
      need(new RegExp(pattern ?? "", "u").test(value));
      return value;
    }
    case "bytes":
      need(typeof value === "string" && isBase64(value));
      return value;
    case "date":
      need(typeof value === "string" && new Date(value).toJSON() === `${value}T00:00:00.000Z`);
      return value;
    case "bool":
      need(typeof value === "boolean");
      return value;
    case "literal":
      need(shape.of.includes(value));
      return value;
    default:
      return value;
  }
}

const payloadOf = (bundle) => fromBase64(bundle.dsseEnvelope.payload);

/** Which of these kinds the bundle's statement says that it is, if any. */
function kindOf(bundle, ...kinds) {
  const { predicateType } = decode(payloadOf(bundle), RULES.shapes.statement);
  return kinds.find((name) => predicateType === `urn:holdout-harness:${name}:v1`);
}

/** Read a statement of one of these kinds WITHOUT checking its signature. */
function unverified(bundle, ...kinds) {
  const [statement, kind] = [decode(payloadOf(bundle), RULES.shapes.statement), kindOf(bundle, ...kinds)];
  insist(kind, `The file holds another kind of statement where the ${kinds[0]} should be.`);
  return { kind, subject: statement.subject[0], predicate: conform(statement.predicate, RULES.shapes[kind]) };
}
