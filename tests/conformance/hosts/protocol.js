// The line protocol on host/js, for Node and for a browser.
import { Peerage } from "../../../host/js/dist/index.js";
import { answering } from "./answering.js";
import { camel, lift, lower, signatureOf } from "./wit.js";

let peerage = await Peerage.create();
let exchange;

const resource = (name) => (name === "exchange" ? exchange : peerage[name]);

async function perform(method, args) {
  if (method === "reset") {
    peerage = await Peerage.create();
    return null;
  }
  if (method === "exchange.open") {
    exchange = peerage.open(lower(args[0], "options"));
    return null;
  }
  const { parameters, result } = signatureOf(method);
  const values = parameters.map(([name, type]) =>
    type.startsWith("borrow<") ? resource(name) : lower(args.shift(), type),
  );
  const [owner, name] = method.split(".").map(camel);
  const value = (resource(owner) ?? peerage.additions)[name](...values);
  const isEvent = parameters.some(([name]) => name === "call" || name === "now");
  return isEvent ? lift(exchange.poll(), "step") : lift(value, result);
}

export const answer = answering(perform);
