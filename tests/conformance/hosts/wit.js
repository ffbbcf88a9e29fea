// The WIT's types and signatures, and the values of the line protocol in the form that jco gives them.

async function read(path) {
  const url = new URL(`../../../wit/${path}.wit`, import.meta.url);
  const text = await (url.protocol === "file:"
    ? (await import("node:fs/promises")).readFile(url, "utf8")
    : (await fetch(url)).text());
  return text.replace(/\/\/.*|%/g, "");
}

const entries = (list) => list.split(",").flatMap((entry) => entry.trim() || []);
const typed = (list) => entries(list).map((entry) => entry.split(/:\s*|[()]/));

/** Each record, variant and enum, with its members as `[name, type]`. */
const types = new Map();
/** By `RESOURCE.FUNCTION` for 1.0.0, and by `INTERFACE.FUNCTION` for 2.0.0. */
export const functions = new Map();

for (const folder of ["", "v2/"]) {
  for (const [, name] of (await read(`${folder}world`)).matchAll(/export ([\w-]+);/g)) {
    const text = await read(folder + name);
    for (const [, kind, type, list] of text.matchAll(/(record|variant|enum) ([\w-]+) {(.*?)}/gs))
      types.set(type, { kind, members: typed(list) });
    const owner = /resource (\w+)/.exec(text)?.[1] ?? name;
    const signature = /([\w-]+): (?:static )?func\((.*?)\)(?: -> (?:result<([^,]*),)?(.*?))?;/gs;
    for (const [, method, list, success, result] of text.matchAll(signature))
      functions.set(`${owner}.${method}`, { parameters: typed(list), result: success ?? result });
  }
}

export const camel = (name) => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
const snake = (name) => name.replaceAll("-", "_");
const kebab = (name) => name.replaceAll("_", "-");
const inner = (type) => type.slice(type.indexOf("<") + 1, -1);
const payloadOf = (members, tag) => members.find(([name]) => name === tag)[1];

/** Every number comes as a BigInt. */
export function lower(value, type) {
  if (value === null || value === undefined) return undefined;
  if (type === "list<u8>") return new TextEncoder().encode(value);
  if (type.startsWith("list<")) return value.map((entry) => lower(entry, inner(type)));
  if (type.startsWith("option<")) return lower(value, inner(type));
  const { kind, members } = types.get(type) ?? {};
  switch (kind) {
    case "record":
      return Object.fromEntries(
        members.map(([name, field]) => [camel(name), lower(value[snake(name)], field)]),
      );
    case "variant": {
      if (typeof value === "string") return { tag: kebab(value) };
      const [[name, payload]] = Object.entries(value);
      return { tag: kebab(name), val: lower(payload, payloadOf(members, kebab(name))) };
    }
    case "enum":
      return kebab(value);
    default:
      return typeof value === "bigint" && !type.endsWith("64") ? Number(value) : value;
  }
}

export function lift(value, type) {
  if (value === undefined) return null;
  if (type.startsWith("list<")) return value.map((entry) => lift(entry, inner(type)));
  if (type.startsWith("option<")) return lift(value, inner(type));
  const { kind, members } = types.get(type) ?? {};
  switch (kind) {
    case "record":
      return Object.fromEntries(
        members.map(([name, field]) => [snake(name), lift(value[camel(name)], field)]),
      );
    case "variant": {
      const payload = payloadOf(members, value.tag);
      return payload ? { [snake(value.tag)]: lift(value.val, payload) } : snake(value.tag);
    }
    case "enum":
      return snake(value);
    default:
      return typeof value === "bigint" ? JSON.rawJSON(String(value)) : value;
  }
}
