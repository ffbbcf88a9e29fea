// peerage's codes, in words for someone who has not met them.
import { problemOf } from "peerage";

/** @import { Receipt, RequestStatus } from "peerage" */

/** @type {Record<string, string>} */
const WAITS = {
  working: "is in the middle of a turn",
  agent_blocked: "is at a dialog",
  draft: "has a half-written prompt",
  not_running: "is not running",
  not_registered: "is not on the goal",
  behind_earlier_message: "has an earlier message to get first",
};

/** @type {Record<string, string>} */
const ENDINGS = {
  answered: "replied.",
  finished: "ended its turn with no reply, and these last words.",
  interrupted: "was interrupted.",
  exited: "crashed before it answered.",
  dropped: "never got it.",
};

/**
 * @param {Receipt} receipt
 * @param {RequestStatus} [request]
 * @returns {{ sentence: string, code: string }}
 */
export function outcomeOf({ state, reason = "", explanation, target }, request) {
  const name = target.agent;
  if (request?.ending)
    return { sentence: `${name} ${ENDINGS[request.ending]}`, code: request.ending };
  const code = state.replace("-", "_");
  if (name === "operator") return { sentence: "It is in your inbox.", code };
  if (state === "queued" && reason in WAITS)
    return { sentence: `It waits, because ${name} ${WAITS[reason]}.`, code };
  if (state === "active")
    return { sentence: `${name} has it${request ? ", and has yet to answer" : ""}.`, code };
  return { sentence: explanation ? `So far: ${explanation}.` : "It is being typed in.", code };
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function describe(error) {
  const problem = problemOf(error);
  if (!problem) return String(error);
  // The component's advice names a mode, which this page has other words for.
  return `${problem.reason.replace("use follow-up mode", "choose “even after a dialog”")} (${problem.code})`;
}
