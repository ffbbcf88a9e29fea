import type { Additions, Call, Exchange, Instant, Reply } from "./index.js";

/** The kind of reply that a call is answered with, unless it has a typed result. */
interface Replies {
  ready: "done";
  bind: "done";
  signal: "done";
  directory: "packet";
  observe: "observation";
  send: "receipt";
  replyTo: "receipt";
  receipt: "receipt";
  settle: "settlement";
  inbox: "receipts";
  log: "receipts";
  wait: "waited";
  explain: "explanation";
  status: "status";
  setPaused: "status";
  clear: "receipts";
  offerInbox: "receipts";
  confirmRead: "done";
  ask: "receipt";
  withdraw: "receipt";
  expectExit: "done";
  leaveLink: "done";
  receiveFrames: "done";
  askToRegister: "done";
  answerRegistration: "done";
}

/** The parameters of each function on an exchange, in both versions of the WIT. */
type Signatures = {
  [M in keyof Exchange]: Exchange[M] extends (...all: infer All) => unknown ? All : [];
} & {
  [M in keyof Additions]: Additions[M] extends (exchange: Exchange, ...all: infer All) => unknown
    ? All
    : [];
};

/** The functions that begin with this parameter, and the parameters that follow it. */
type After<First> = {
  [
    M in keyof Signatures as Signatures[M] extends [First, ...unknown[]] ? M : never
  ]: Signatures[M] extends [unknown, ...infer Rest] ? Rest : never;
};

/** The calls by name, with their arguments. */
export type Calls = After<Call>;

/** The events by name, with their arguments. */
export type Events = After<Instant>;

/** What a call gives. */
export type Answer<M extends keyof Calls> =
  Additions extends Record<`${M}Result`, (exchange: Exchange, ticket: bigint) => infer Result>
    ? Result
    : Extract<Reply, { tag: M extends keyof Replies ? Replies[M] : string }>["val"];
