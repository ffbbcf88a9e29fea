// The things to try. Each starts from idle agents.
import { STRANGER, YOU } from "./team.js";

/** @import { Message, Team } from "./team.js" */

/**
 * @typedef {object} Lesson
 * @property {string} title
 * @property {string} guide What has happened, and what to press next.
 * @property {Message} message
 * @property {(team: Team) => Promise<unknown>} [prepare]
 */

/** @type {Message} */
const QUESTION = { from: YOU, to: "tests", body: "Which tests fail?", mode: "auto", isAsk: true };
/** @type {Message} */
const NEWS = {
  from: "api",
  to: "docs",
  body: "The endpoint has changed.",
  mode: "auto",
  isAsk: false,
};

export const DRAFT = "Now rename the";

/** @type {Lesson[]} */
export const LESSONS = [
  {
    title: "Ask an agent a question",
    guide:
      "You asked the agent named tests, and peerage typed the question into its terminal, inside a grey envelope. Press “Reply” there, and the answer comes back under Messages. Or press “End the turn”: you then get its last words.",
    message: QUESTION,
  },
  {
    title: "Let one agent ask another",
    guide:
      "The agent api asked tests. Press “Crash” under tests: api is not left waiting, because peerage tells it what happened. Had tests replied, api would get the reply in the same way.",
    message: { ...QUESTION, from: "api" },
  },
  {
    title: "Write to a busy agent",
    guide:
      "docs is in the middle of a turn, so api's message waits. Press “End the turn” under docs, and it goes in by itself.",
    message: NEWS,
    prepare: (team) => team.beginTurn("docs"),
  },
  {
    title: "Write to one at a dialog",
    guide:
      "docs asks whether it may delete a folder. A message ends with Enter, which would say yes, so peerage refused it. To wait in line, choose “even after a dialog” under When and press “Send”.",
    message: NEWS,
    prepare: (team) => team.openDialog("docs"),
  },
  {
    title: "Write while you are typing",
    guide:
      "You have half written a prompt to docs, and peerage does not type over it. Press “Delete the draft” under docs, and the message follows.",
    message: NEWS,
    prepare: (team) => team.type("docs", DRAFT),
  },
  {
    title: "Send the same thing twice",
    guide:
      "Agents often retry. api sent this twice, and docs got it once: the second call was given the first one's receipt.",
    message: NEWS,
    prepare: (team) => team.post(NEWS),
  },
  {
    title: "Write as a stranger",
    guide:
      "A program that cannot be shown to be you, or an agent of this goal, can neither send nor list the agents. Choose another sender under From and press “Send”.",
    message: { ...NEWS, from: STRANGER },
  },
];
