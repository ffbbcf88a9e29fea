// Draws the terminals and the messages. All text goes in as text nodes, so none of it is ever markup.
import { DRAFT } from "./lessons.js";
import { YOU } from "./team.js";
import { bottomOf } from "./terminals.js";
import { outcomeOf } from "./wording.js";

/** @import { Receipt } from "peerage" */
/** @import { Team } from "./team.js" */

/**
 * @param {string} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElement}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Replaces only the children that differ, so that a click or a selection elsewhere survives.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function renew(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}

/**
 * What a visitor can make an agent do now, by the words on its button.
 * @param {Team} team
 * @param {string} name
 * @returns {Record<string, () => Promise<void>>}
 */
export function movesOf(team, name) {
  const { state, draft } = team.terminals.of(name);
  const mishaps = { "Open a dialog": () => team.openDialog(name), Crash: () => team.crash(name) };
  if (state === "crashed") return { "Start again": () => team.start(name) };
  if (state === "blocked")
    return { "Answer the dialog": () => team.closeDialog(name), Crash: mishaps.Crash };
  if (draft) return { "Delete the draft": () => team.type(name, ""), Crash: mishaps.Crash };
  if (state === "idle")
    return {
      Work: () => team.beginTurn(name),
      "Type a draft": () => team.type(name, DRAFT),
      ...mishaps,
    };
  const reply = team.answerable(name) && { Reply: () => team.reply(name) };
  return { ...reply, "End the turn": () => team.endTurn(name), ...mishaps };
}

/**
 * @param {Team} team
 * @param {string} name
 * @returns {HTMLElement}
 */
export function agentCard(team, name) {
  const terminal = team.terminals.of(name);
  const { state, prompt, said } = terminal;
  const screen = [prompt, said, bottomOf(terminal).trim()].filter(Boolean).join("\n\n");
  const lines = screen
    .split("\n")
    .map((line) =>
      element("div", { className: /^\[peerage /.test(line) ? "envelope" : "" }, line || " "),
    );
  const buttons = Object.keys(movesOf(team, name)).map((move) =>
    element("button", { name, value: move }, move),
  );
  return element(
    "section",
    { ariaLabel: name },
    element("h3", {}, name, element("span", { className: state }, state)),
    element("pre", {}, ...lines),
    element("div", {}, ...buttons),
  );
}

/**
 * @param {Team} team
 * @param {Receipt} receipt
 * @returns {Promise<HTMLElement>}
 */
async function messageRow(team, receipt) {
  const has = (/** @type {string} */ detail) => receipt.details.some(({ name }) => name === detail);
  const request = has("request")
    ? await team.driver.call(team.caller(YOU), "inspect", receipt.messageId)
    : undefined;
  const { sentence, code } = outcomeOf(receipt, request);
  const parties = [has("notice") ? "peerage" : receipt.sender.agent, receipt.target.agent];
  const answer = request?.answer ? [element("blockquote", {}, request.answer)] : [];
  return element(
    "tr",
    {},
    element("td", {}, parties.map((name) => (name === YOU ? "you" : name)).join(" → ")),
    element("td", {}, receipt.body),
    element("td", {}, sentence, element("code", {}, code), ...answer),
  );
}

/**
 * The newest first.
 * @param {Team} team
 * @returns {Promise<HTMLElement[]>}
 */
export async function messageRows(team) {
  const { receipts } = await team.driver.call(team.caller(YOU), "log", {});
  const requests = receipts.filter(({ details }) => details.some(({ name }) => name === "request"));
  // The ending of your own request is on that request's row.
  const shown = receipts.filter(
    ({ target, inReplyTo }) =>
      target.agent !== YOU || !requests.some((it) => it.messageId === inReplyTo),
  );
  if (!shown.length) return [element("tr", {}, element("td", { colSpan: 3 }, "None yet."))];
  return Promise.all(shown.reverse().map((receipt) => messageRow(team, receipt)));
}
