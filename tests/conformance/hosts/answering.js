import { problemOf } from "../../../host/js/dist/index.js";
import { lift } from "./wit.js";

/** Makes a function of a method and its arguments into one from a request's line to its answer's. */
export const answering = (perform) => async (line) => {
  const exact = (_, value, { source }) => (typeof value === "number" ? BigInt(source) : value);
  try {
    const { method, args } = JSON.parse(line, exact);
    return JSON.stringify({ ok: await perform(method, args) });
  } catch (error) {
    const problem = problemOf(error);
    return JSON.stringify(
      problem ? { problem: lift(problem, "problem") } : { error: String(error) },
    );
  }
};
