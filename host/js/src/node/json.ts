// The component's values as the gateway's protocol spells them, and back.
import { types } from "../../generated/signatures.js";

export const camel = (name: string) =>
  name.replace(/[-_](.)/g, (_, it: string) => it.toUpperCase());
const snake = (name: string) =>
  name.replace(/[A-Z]|-/g, (it) => `_${it.replace("-", "")}`).toLowerCase();
const kebab = (name: string) => name.replaceAll("_", "-");

/** The name and the payload of a variant's case. */
export function caseOf(json: unknown): [string, unknown] {
  return typeof json === "string" ? [json, undefined] : Object.entries(json as object)[0];
}

/** The members of a record, or the parameters of a function, in the WIT's order. */
export function membersFromJson(
  json: unknown,
  members: Record<string, string>,
): [string, unknown][] {
  return Object.entries(members).map(([name, type]) => [
    name,
    fromJson(Reflect.get(json as object, snake(name)), type),
  ]);
}

export function fromJson(json: unknown, type: string): unknown {
  if (json === null || json === undefined) return undefined;
  const [, container, inner] = /^(\w+)<(.*)>$/.exec(type) ?? [];
  if (container === "option") return fromJson(json, inner);
  if (container === "list") return (json as unknown[]).map((it) => fromJson(it, inner));
  // Only a time-out that stands for "never" is larger.
  if (/^[su]64$/.test(type)) return BigInt(Math.min(json as number, Number.MAX_SAFE_INTEGER));
  if (!Object.hasOwn(types, type)) return json;
  const { kind, members } = types[type];
  if (kind === "record") return Object.fromEntries(membersFromJson(json, members));
  const [name, payload] = caseOf(json);
  const tag = kebab(name);
  return kind === "enum" ? tag : { tag, val: fromJson(payload, members[tag]) };
}

export function toJson(value: unknown, type: string): unknown {
  if (value === undefined) return null;
  const [, container, inner] = /^(\w+)<(.*)>$/.exec(type) ?? [];
  if (container === "option") return toJson(value, inner);
  if (container === "list") return Array.from(value as unknown[], (it) => toJson(it, inner));
  if (!Object.hasOwn(types, type)) return typeof value === "bigint" ? Number(value) : value;
  const { kind, members } = types[type];
  if (kind === "enum") return snake(value as string);
  if (kind === "record") {
    const member = (name: string) => toJson(Reflect.get(value as object, name), members[name]);
    return Object.fromEntries(Object.keys(members).map((name) => [snake(name), member(name)]));
  }
  const { tag, val } = value as { tag: string; val: unknown };
  return members[tag] ? { [snake(tag)]: toJson(val, members[tag]) } : snake(tag);
}
