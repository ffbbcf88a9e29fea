// All text goes into the page through `textContent`, so none of it is ever markup.
import { Driver, MemoryStore, OPERATOR, Peerage, agent, problemOf } from "peerage";

import { PretendTerminals } from "./terminals.js";

const STATES = ["idle", "working", "blocked", "not running"];
const UNPROVEN = "(unproven)";

const byId = (id) => document.getElementById(id);
const element = (tag, textContent = "") =>
  Object.assign(document.createElement(tag), { textContent });
const options = (names) => names.map((name) => element("option", name));

function describe(error) {
  const problem = problemOf(error);
  return problem ? `${problem.code}: ${problem.reason}` : String(error);
}

const peerage = await Peerage.create();
const kind = peerage.addProfile(await (await fetch("../agent.toml")).text());
const terminals = new PretendTerminals((text) => (byId("submitted").textContent = text));
const driver = await Driver.open(peerage, new MemoryStore(), terminals);
let [goal, pids] = ["", 0];

function caller() {
  const name = byId("caller").value;
  if (name === UNPROVEN)
    return { identity: { tag: "unproven", val: "the host could not prove who calls" } };
  return name === "operator" ? { ...OPERATOR, goal } : agent(goal, name);
}

async function setState(name, state) {
  const location = `${goal}/${name}`;
  const before = terminals.agents.get(location) ?? { state: "not running", pasted: "" };
  terminals.agents.set(location, { ...before, state });
  // A fresh look, so that the component knows of an agent that has gone before it comes back.
  await driver.call(OPERATOR, "observe", location, undefined);
  if (before.state !== "not running" || state === "not running") return;
  const place = {
    provider: "page",
    location,
    sessionRef: name,
    process: { pid: ++pids, started: 0n },
    folder: "",
  };
  await driver.call(OPERATOR, "bind", { agent: { goal, agent: name }, kind, ...place });
}

async function loadRegistry() {
  try {
    [goal] = peerage.load("the page", byId("registry").value);
    const { rows } = JSON.parse(peerage.directory({ ...OPERATOR, goal }));
    const names = rows.filter((row) => row.registered).map((row) => row.agent_id);
    const chosen = byId("caller").value || names[0];
    byId("caller").replaceChildren(...options(["operator", ...names, UNPROVEN]));
    byId("caller").value = [UNPROVEN, ...names].includes(chosen) ? chosen : "operator";
    byId("agents").replaceChildren(...names.map(switchFor));
    for (const name of names)
      if (!terminals.agents.has(`${goal}/${name}`)) await setState(name, "idle");
    byId("registry-fault").textContent = "";
  } catch (error) {
    byId("registry-fault").textContent = describe(error);
  }
}

function switchFor(name) {
  const [label, menu] = [element("label", name), element("select")];
  menu.append(...options(STATES));
  menu.name = `${goal}/${name}`;
  menu.onchange = () => setState(name, menu.value);
  label.append(menu);
  return label;
}

function receiptRow({ sender, target, state, reason, body }) {
  const why = state === "queued" ? ` (${reason.replaceAll("_", " ")})` : "";
  const row = element("tr");
  row.append(...[sender.agent, target.agent, state + why, body].map((text) => element("td", text)));
  return row;
}

/** Changes only what differs, so that a person can select text meanwhile. */
async function render() {
  for (const menu of byId("agents").querySelectorAll("select")) {
    const state = terminals.agents.get(menu.name)?.state;
    if (menu.value !== state) menu.value = state;
  }
  const packet = JSON.parse((await driver.call(caller(), "directory", {})).json);
  if (!getSelection().containsNode(byId("packet"), true))
    byId("packet").textContent = JSON.stringify(packet, null, 2);
  const { receipts } = await driver.call(caller(), "log", {}).catch(() => ({ receipts: [] }));
  const fresh = byId("receipts").cloneNode();
  fresh.append(...receipts.reverse().map(receiptRow));
  if (!fresh.isEqualNode(byId("receipts"))) byId("receipts").replaceWith(fresh);
}

byId("registry").oninput = loadRegistry;
byId("send").onsubmit = async (event) => {
  event.preventDefault();
  const sent = driver.send(caller(), byId("target").value, byId("body").value, {
    mode: byId("mode").value,
  });
  byId("refusal").textContent = await sent.then(
    ({ repeat }) => (repeat ? "A repeat: nothing new was sent." : ""),
    describe,
  );
};
await loadRegistry();
setInterval(render, 200);
