export type * from "../generated/interfaces/peerage-core-types.js";
export type {
  Packet,
  Page,
  PresenceReport,
  Registry,
} from "../generated/interfaces/peerage-core-directory.js";
export type {
  Classification,
  Profiles,
  Screen,
} from "../generated/interfaces/peerage-core-screens.js";
export type {
  Action,
  Binding,
  Change,
  Declaration,
  Entry,
  Outcome,
  Process,
  Range,
  ReadOrder,
  View,
  WriteOrder,
} from "../generated/interfaces/peerage-core-effects.js";
export type {
  Letter,
  Mode,
  Receipt,
  Reply,
  State,
} from "../generated/interfaces/peerage-core-messages.js";
export type {
  Call,
  Exchange,
  Instant,
  Options,
  Step,
} from "../generated/interfaces/peerage-core-delivery.js";
export type { Handover, HandoverOutcome } from "../generated/interfaces/peerage-core-channels.js";
export type { CallerFacts } from "../generated/interfaces/peerage-core-callers.js";
export type { Edited, RegistryFile, Role } from "../generated/interfaces/peerage-core-editing.js";
export type {
  Collection,
  Ending,
  RequestStatus,
} from "../generated/interfaces/peerage-core-requests.js";
export type {
  ExitStatus,
  Turn,
  TurnEvent,
  TurnList,
  TurnReport,
} from "../generated/interfaces/peerage-core-turns.js";
export type { NodeAddress } from "../generated/interfaces/peerage-core-nodes.js";
export type { HistoryEvent, HistoryPage } from "../generated/interfaces/peerage-core-history.js";
export type { Moved, NameChange } from "../generated/interfaces/peerage-core-renaming.js";
export type { Notice, Summary, Verification } from "../generated/interfaces/peerage-core-upkeep.js";

export { type Additions, type Loader, OPERATOR, Peerage, agent, problemOf } from "./component.js";
export { Driver, type Terminals } from "./driver.js";
export { MemoryStore, type Store } from "./store.js";
