// The values of the line protocol in the form that jco gives them.
import { functions, types } from "../../../host/js/generated/signatures.js";

/** With the parameters as `[name, type]`. */
export function signatureOf(method) {
  const { parameters, result } = functions[method];
  return { parameters: Object.entries(parameters), result };
}

export const camel = (name) => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());
const snake = (name) => name.replace(/[A-Z]/g, "-$&").toLowerCase().replaceAll("-", "_");
const kebab = (name) => name.replaceAll("_", "-");
const inner = (type) => type.slice(type.indexOf("<") + 1, -1);

/** Every number comes as a BigInt. */
export function lower(value, type) {
  if (value === null || value === undefined) return undefined;
  if (type === "list<u8>") return new TextEncoder().encode(value);
  if (type.startsWith("list<")) return value.map((entry) => lower(entry, inner(type)));
  if (type.startsWith("option<")) return lower(value, inner(type));
  const { kind, members } = types[type] ?? {};
  switch (kind) {
    case "record":
      return Object.fromEntries(
        Object.entries(members).map(([name, field]) => [name, lower(value[snake(name)], field)]),
      );
    case "variant": {
      if (typeof value === "string") return { tag: kebab(value) };
      const [[name, payload]] = Object.entries(value);
      return { tag: kebab(name), val: lower(payload, members[kebab(name)]) };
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
  const { kind, members } = types[type] ?? {};
  switch (kind) {
    case "record":
      return Object.fromEntries(
        Object.entries(members).map(([name, field]) => [snake(name), lift(value[name], field)]),
      );
    case "variant": {
      const payload = members[value.tag];
      return payload ? { [snake(value.tag)]: lift(value.val, payload) } : snake(value.tag);
    }
    case "enum":
      return snake(value);
    default:
      return typeof value === "bigint" ? JSON.rawJSON(String(value)) : value;
  }
}
