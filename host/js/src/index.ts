export type * from "../generated/types.js";

export type { Answer as CallResult, Calls, Events } from "./calls.js";
export type { Clock } from "./clock.js";
export { type Additions, OPERATOR, Peerage, agent, problemOf } from "./component.js";
export { type Answered, Driver } from "./driver.js";
export type { Terminals } from "./effects.js";
export type { Loader } from "./loader.js";
export { MemoryStore, type Store } from "./store.js";
export type { Changes, ListenerOptions } from "./watching.js";
