// The line protocol on host/js, for Node and for a browser.
import { Peerage, problemOf } from "../../../host/js/dist/index.js";

const WIDE = new Set([
  "monotonic_ms",
  "wall_ms",
  "observed_at_ms",
  "last_key_ms_ago",
  "ticket",
  "seed",
  "started",
  "value",
]);
const ENUMS = new Set(["mode", "state", "source", "sources", "verdict", "end"]);
const EVENTS_WITHOUT_A_TICKET = new Set(["tick", "complete", "changed", "cancel"]);

const camel = (name) => name.replace(/[-_](.)/g, (_, letter) => letter.toUpperCase());
const snake = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const mapMembers = (record, change) => Object.fromEntries(Object.entries(record).map(change));

/** Every number comes as a BigInt, and keeps that type where the WIT has 64 bits. */
function lower(value, key) {
  if (value === null) return undefined;
  if (key === "identity" || key === "outcome") {
    if (typeof value === "string") return { tag: value };
    const [[tag, payload]] = Object.entries(value);
    return { tag, val: lower(payload) };
  }
  if (Array.isArray(value)) return value.map((entry) => lower(entry, key));
  if (typeof value === "object")
    return mapMembers(value, ([name, it]) => [camel(name), lower(it, name)]);
  if (typeof value === "bigint") return key === undefined || WIDE.has(key) ? value : Number(value);
  return ENUMS.has(key) ? value.replaceAll("_", "-") : value;
}

function lift(value, key) {
  if (value === undefined) return null;
  if (Array.isArray(value)) return value.map((entry) => lift(entry, key));
  if (typeof value === "bigint") return JSON.rawJSON(String(value));
  if (typeof value !== "object") return ENUMS.has(key) ? value.replaceAll("-", "_") : value;
  if ("tag" in value) return "val" in value ? { [value.tag]: lift(value.val) } : value.tag;
  return mapMembers(value, ([name, it]) => [snake(name), lift(it, name)]);
}

let peerage = await Peerage.create();
let exchange;

async function perform(method, args) {
  const [resource, name] = method.split(".").map(camel);
  const keys = { "exchange.complete": { 2: "outcome" }, "exchange.send": { 3: "mode" } }[method];
  const values = args.map((value, place) => lower(value, keys?.[place]));
  const text = { "registry.load": 1, "profiles.add": 0 }[method];
  if (text !== undefined) values[text] = new TextEncoder().encode(values[text]);
  if (method === "reset") return void (peerage = await Peerage.create());
  if (method === "exchange.open") return void (exchange = peerage.open(...values));
  if (resource !== "exchange") return peerage[resource][name](...values);
  const result = exchange[name](...values);
  return EVENTS_WITHOUT_A_TICKET.has(name) || values[0].ticket !== undefined
    ? exchange.poll()
    : result;
}

export async function answer(line) {
  const exact = (_, value, { source }) => (typeof value === "number" ? BigInt(source) : value);
  try {
    const { method, args } = JSON.parse(line, exact);
    return JSON.stringify({ ok: lift(await perform(method, args)) });
  } catch (error) {
    return JSON.stringify(
      problemOf(error) ? { problem: lift(problemOf(error)) } : { error: String(error) },
    );
  }
}
