// Checks values before the bindings get them: their errors name no field, and some end the instance.
import { functions, types } from "../generated/signatures.js";

function refuse(value: unknown, place: string, wanted: string): never {
  if (value === undefined) throw new TypeError(`${place} is missing; it must be ${wanted}`);
  const found = typeof value === "object" && value ? "an object" : String(value).slice(0, 40);
  throw new TypeError(`${place} must be ${wanted}, not ${found}`);
}

function integer(value: unknown, type: string, place: string): number | bigint {
  const bits = Number(type.slice(1));
  const fit = type.startsWith("s") ? BigInt.asIntN : BigInt.asUintN;
  const isWhole = typeof value !== "object" && /^-?\d+$/.test(String(value));
  const whole = isWhole ? BigInt(String(value)) : undefined;
  if (whole === undefined || fit(bits, whole) !== whole)
    refuse(value, place, `a whole number that fits ${type}`);
  return bits === 64 ? whole : Number(whole);
}

function oneOf(value: unknown, names: string[], place: string): string {
  const name = names.find((name) => name === value);
  return name ?? refuse(value, place, `one of ${names.join(", ")}`);
}

function named(value: unknown, type: string, place: string): unknown {
  const { kind, members } = types[type];
  const names = Object.keys(members);
  if (kind === "enum") return oneOf(value, names, place);
  if (typeof value !== "object" || !value) refuse(value, place, "an object");
  const member = (name: string, type: string) =>
    checked(Reflect.get(value, name), type, `${place}.${name}`);
  if (kind === "record")
    return Object.fromEntries(names.map((name) => [name, member(name, members[name])]));
  const tag = oneOf(Reflect.get(value, "tag"), names, `${place}.tag`);
  return { tag, val: members[tag] ? member("val", members[tag]) : undefined };
}

/** A copy of a value of this WIT type. Anything else throws an error that names the place. */
export function checked<T>(value: T, type: string, place: string): T;
export function checked(value: unknown, type: string, place: string): unknown {
  const [, container, inner] = /^(\w+)<(.*)>$/.exec(type) ?? [];
  if (container === "borrow" || type === "list<u8>") return value;
  if (container === "option")
    return value === undefined || value === null ? undefined : checked(value, inner, place);
  if (container === "list") {
    if (!Array.isArray(value)) refuse(value, place, "an array");
    return Array.from(value, (item, index) => checked(item, inner, `${place}[${index}]`));
  }
  if (type === "bool") return Boolean(value);
  if (type === "string")
    return typeof value === "string" ? value : refuse(value, place, "a string");
  return /^[su]\d+$/.test(type) ? integer(value, type, place) : named(value, type, place);
}

/** The parameters of each function that works on an exchange, but for the exchange itself. */
const PARAMETERS = new Map(
  Object.entries(functions).flatMap(([method, { name, parameters }]) => {
    const { exchange, ...rest } = parameters;
    return exchange || method.startsWith("exchange.")
      ? [[name, Object.entries(rest)] as const]
      : [];
  }),
);

/** The same for the arguments of such a function. */
export function checkedArguments(name: string, values: unknown[]): unknown[] {
  const parameters = PARAMETERS.get(name);
  if (!parameters) throw new TypeError(`the component has no ${name}`);
  return parameters.map(([parameter, type], at) =>
    checked(values[at], type, `${name}: ${parameter}`),
  );
}
