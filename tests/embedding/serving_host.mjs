// A host on `Gateway` that obeys the tests. Its terminals are only a text for each agent.
import { createInterface } from "node:readline";

import { OPERATOR, Peerage, problemOf } from "peerage";
import { FileStore, Gateway } from "peerage/node";

const [folder, store, program, registry, profile] = process.argv.slice(2);
const shown = new Map();
const show = ({ binding }, text) => (shown.set(binding.process.pid, text), { tag: "done" });
const prose = { callerProof: "", identifiers: "", states: "", survives: "", sequence: "" };
const lists = { sources: [], deliveryErrors: [], details: [] };
const terminals = {
  declarations: [{ name: "test", writes: true, maxLines: 0, ...prose, ...lists }],
  look({ process }) {
    const ansi = shown.get(process.pid) ?? "> ";
    const rows = ansi.split("\n");
    const cursor = { column: rows.at(-1).length, row: rows.length - 1, visible: true };
    const screen = { columns: 200, rows: 24, ansi, cursor, title: "" };
    return { tag: "seen", val: { screen, process, obstacles: [], stamp: "", details: [] } };
  },
  paste: (order) => show(order, `> ${order.text.replaceAll("\n", "\n  ")}`),
  enter: (order) => show(order, "working\n> "),
};

async function obey(gateway, order) {
  const agent = { goal: "shop", agent: order.agent };
  if (order.join) return (await gateway.join(order.join)).goal;
  if (order.register) return gateway.register(agent).then(() => "registered");
  if (order.leave) return gateway.leave(order.leave);
  if (order.ended) return gateway.ended(order.ended);
  if (order.launch) return gateway.launch(agent, order.launch, { environment: { GIVEN: "yes" } });
  if (order.ask) {
    const { ending, answer } = await gateway.driver.ask(OPERATOR, order.agent, order.ask);
    return [ending, answer];
  }
  const place = { provider: "test", location: "", sessionRef: "", folder: "" };
  const binding = { agent, kind: "test", process: await gateway.process(order.bind), ...place };
  await gateway.driver.call(OPERATOR, "bind", binding);
  return "bound";
}

const say = (answer) => console.log(JSON.stringify(answer));
const refused = (error) => say(problemOf(error) ?? String(error));

const peerage = await Peerage.create();
if (registry) peerage.load("team", registry);
peerage.addProfile(profile);
const options = { folder, program };
const gateway = await Gateway.open(peerage, new FileStore(store), terminals, options).catch(
  refused,
);
if (gateway) {
  say("ready");
  for await (const line of createInterface(process.stdin))
    await obey(gateway, JSON.parse(line)).then(say, refused);
  await gateway.close();
}
