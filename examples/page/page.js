// Ties the page's controls to a team of pretend agents.
import { LESSONS } from "./lessons.js";
import { STRANGER, Team, YOU } from "./team.js";
import { agentCard, element, messageRows, movesOf, renew } from "./view.js";
import { describe } from "./wording.js";

/** @import { Mode } from "peerage" */
/** @import { Lesson } from "./lessons.js" */

const RENDER_MS = 200;

const byId = (/** @type {string} */ id) =>
  /** @type {HTMLInputElement} */ (document.getElementById(id));

const profile = await (await fetch("../agent.toml")).text();
const firstRegistry = byId("registry").defaultValue;
let team = await Team.open(profile, firstRegistry);
let queue = Promise.resolve();

/**
 * Does one thing at a time, so that none meets a team that another has just replaced.
 * @param {string} faultId Where to say that it failed.
 * @param {() => Promise<unknown>} action
 */
function perform(faultId, action) {
  queue = queue.then(async () => {
    byId(faultId).textContent = "";
    await action()
      .then(render)
      .catch((error) => (byId(faultId).textContent = describe(error)));
  });
}

/**
 * @param {string} id
 * @param {string[]} names
 */
function offer(id, names) {
  const chosen = byId(id).value;
  const option = (/** @type {string} */ value) =>
    element("option", { value }, value === YOU ? "you" : value);
  byId(id).replaceChildren(...names.map(option));
  if (names.includes(chosen)) byId(id).value = chosen;
}

function offerNames() {
  offer("caller", [YOU, ...team.names, STRANGER]);
  offer("target", team.names);
}

async function render() {
  renew(
    byId("agents"),
    team.names.map((name) => agentCard(team, name)),
  );
  renew(byId("receipts"), await messageRows(team));
  if (!byId("packet").checkVisibility() || getSelection()?.containsNode(byId("packet"), true))
    return;
  const { json } = await team.driver.call(team.caller(byId("caller").value), "directory", {});
  byId("packet").textContent = JSON.stringify(JSON.parse(json), null, 2);
}

/** @param {boolean} isAsk */
async function post(isAsk) {
  const [from, to, body, mode] = ["caller", "target", "body", "mode"].map((id) => byId(id).value);
  try {
    const { repeat } = await team.post({ from, to, body, mode: /** @type {Mode} */ (mode), isAsk });
    if (repeat) byId("refusal").textContent = "A repeat: nothing new was sent.";
  } catch (error) {
    byId("refusal").textContent = `Refused: ${describe(error)}`;
  }
}

/** @param {Lesson} lesson */
async function begin({ title, guide, message, prepare }) {
  const earlier = team;
  team = await Team.open(profile, firstRegistry);
  earlier.driver.close();
  byId("registry").value = firstRegistry;
  byId("registry-fault").textContent = "";
  offerNames();
  const fields = {
    caller: message.from,
    target: message.to,
    body: message.body,
    mode: message.mode,
  };
  for (const [id, value] of Object.entries(fields)) byId(id).value = value;
  await prepare?.(team);
  await post(message.isAsk);
  byId("guide").textContent = guide;
  for (const button of byId("lessons").querySelectorAll("button"))
    button.ariaCurrent = String(button.textContent === title);
}

for (const lesson of LESSONS) {
  const onclick = () => perform("refusal", () => begin(lesson));
  byId("lessons").append(element("li", {}, element("button", { onclick }, lesson.title)));
}
byId("agents").onclick = ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  perform("refusal", async () => movesOf(team, target.name)[target.value]?.());
};
byId("compose").onsubmit = (event) => {
  event.preventDefault();
  perform("refusal", () => post(event.submitter?.getAttribute("value") === "ask"));
};
byId("registry").oninput = () =>
  perform("registry-fault", () => team.load(byId("registry").value).then(offerNames));

function keepRendering() {
  queue = queue
    .then(render)
    .catch((error) => void (byId("refusal").textContent = describe(error)))
    .finally(() => setTimeout(keepRendering, RENDER_MS));
}

offerNames();
byId("loading").remove();
keepRendering();
