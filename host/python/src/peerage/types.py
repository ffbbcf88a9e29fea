# Written by scripts/python-types.py from wit/. Do not edit.
"""The WIT's values as plain data, with underscores for its dashes.

A record is a dict; in one that a host gives, optional members may be left out. An enum is its name.
A variant is the name of its case or, with a payload, a dict of that one name.
"""

from typing import Any, Literal, NotRequired, TypedDict, final

Variant = str | dict[str, Any]


class Instant(TypedDict):
    """The host's two clocks, in milliseconds."""

    #: From any origin, and never less than in the call before. It times windows and rates.
    monotonic_ms: int
    #: Since the Unix epoch. It may jump. It stamps records and times expiry across restarts.
    wall_ms: int


class Options(TypedDict):
    """How an exchange starts."""

    #: Random. A new store derives its message ids from it.
    seed: int
    #: The names of the actions that the host performs, such as `look`. `commit`, `fetch` and
    #: `scan` are required. Without `look`, `paste` and `enter`, messages stay in the inbox.
    actions: list[str]


class Address(TypedDict):
    """An agent of a goal. The agent `operator` is the person at this machine."""

    goal: str
    agent: str


#: Who calls, as the host proved it (A2). Never built from anything that the caller typed.
#: - `operator`: The person at this machine.
#: - `agent` (Address): A bound agent.
#: - `unproven` (str): Could not be proven; the text says why and what would help.
Identity = Variant


class Caller(TypedDict):
    """Who calls, and about which goal.

    Wherever a call names an agent it may write `agent` or `goal/agent`. A bare name is looked up
    in `goal`, else the calling agent's own goal, else `default-goal`, else the only goal there is.
    """

    identity: Identity
    #: The registered agent that the operator wants to be judged as (A2).
    acting_as: NotRequired[str | None]
    #: The goal that the caller asked for.
    goal: NotRequired[str | None]
    #: The goal that the operator's surroundings suggest, such as the current folder's.
    default_goal: NotRequired[str | None]


class Call(TypedDict):
    """What every call begins with."""

    #: The host's name for this call, unique among those not yet answered.
    ticket: int
    now: Instant
    caller: Caller


class Detail(TypedDict):
    """A named fact. Records carry a list of these so that later releases can say more."""

    name: str
    value: str


class Problem(TypedDict):
    """A refusal, or an argument that makes no sense."""

    #: Stable and in snake case, such as `agent_blocked`. Later releases add codes.
    code: str
    #: The cause and the next step, for people. The wording may change.
    reason: str
    #: Such as `limit`, `retry_after_ms`, `line` or `did_you_mean`.
    details: list[Detail]


class Packet(TypedDict):
    """The answer to a listing."""

    #: The packet's own `ok`. A scope gap is a packet with `ok: true` and no rows (A3).
    ok: bool
    #: A `peer_agent_directory_v0` document (D7).
    json: str


#: What is known of a message (S2).
#: - `queued`: Stored, and nothing of it is written.
#: - `not_submitted`: Pasted, with Enter withheld.
#: - `submitted`: Pasted and entered. That it ran is not known yet.
#: - `active`: A turn followed.
#: - `stalled`: No turn was seen to follow. Never typed again.
#: - `in_doubt`: It may or may not have arrived. Never typed again.
#: - `read`: Handed over whole from the inbox.
State = Literal[
    "queued",
    "not_submitted",
    "submitted",
    "active",
    "stalled",
    "in_doubt",
    "read",
    "expired",
    "cleared",
]

#: When a message may be written (S6).
#: - `auto`: When the agent is ready. Refused at a gate.
#: - `follow_up`: The same, but accepted at a gate too, to wait behind it.
#: - `steer`: Into a running turn, where the agent takes that. Refused at a gate.
Mode = Literal["auto", "follow_up", "steer"]


class Receipt(TypedDict):
    """A message, and what is known of it."""

    message_id: str
    #: Always `agent_message`.
    source: str
    state: State
    sender: Address
    #: The operator made the call, as itself or as `sender`.
    by_operator: bool
    target: Address
    mode: Mode
    #: Trimmed, and otherwise as it was sent. Not safe to print on a terminal as it is. In a long
    #: list it may be cut, and then the detail `body_bytes` gives its whole length (G9).
    body: str
    #: A code for why it is held or how it came to its state, such as `draft`.
    reason: str | None
    #: The same for people, with the provider's cause if there is one.
    explanation: str | None
    in_reply_to: str | None
    #: Its place in a chain of messages that caused one another, from 1 (G8).
    depth: int
    accepted_at_ms: int
    updated_at_ms: int
    #: The call repeated an earlier one and made no new message.
    repeat: bool
    details: list[Detail]


class Receipts(TypedDict):
    """Receipts, oldest first."""

    receipts: list[Receipt]
    #: Whether some were left out: older ones from a log, newer ones from any other list.
    more: bool


#: Why waiting for a message's outcome ended.
#: - `arrived`: It is `active` or `read`.
#: - `dropped`: It is `expired` or `cleared`.
#: - `unknown`: It is `stalled` or `in-doubt`.
#: - `provider_failed`: The provider failed. The message still waits, and goes out when the provider recovers.
#: - `timed_out`: The sender's own time ran out. The message is unaffected.
Verdict = Literal["arrived", "dropped", "unknown", "provider_failed", "timed_out"]


class Settlement(TypedDict):
    """A receipt that was waited for."""

    verdict: Verdict
    receipt: Receipt


#: What an agent is doing (P2).
#: - `blocked`: At a question or an approval.
#: - `idle`: Ready for input. It does not mean that the work is finished.
#: - `done`: The same as `idle`, in a provider that tells the two apart.
#: - `unreachable`: Known, but its provider does not answer.
Liveness = Literal["working", "blocked", "idle", "done", "unreachable", "unknown"]


class Presence(TypedDict):
    """One sighting of a running agent (P1). Advisory: it never changes identity or work."""

    provider: str
    #: Opaque, and never a key (P5).
    provider_session_ref: str
    liveness: Liveness
    #: Milliseconds since the Unix epoch.
    observed_at_ms: int
    #: What the state rests on, such as `screen`, `hook` or `provider`.
    basis: str
    #: Codes for what this sighting cannot tell, such as `screen_not_recognised`.
    observation_limits: list[str]


#: Where a read takes its text from (O2).
#: - `visible`: What a person sees.
#: - `recent`: The last rows, history included.
#: - `recent_unwrapped`: The same, with wrapped rows joined.
#: - `detection`: The live screen that states are read from.
Source = Literal["visible", "recent", "recent_unwrapped", "detection"]


class Excerpt(TypedDict):
    """Terminal text: advisory, never evidence (O1). It has no control sequences or credentials (O4)."""

    source: Source
    text: str
    #: The line bound that was applied.
    lines: int
    truncated: bool


class Observation(TypedDict):
    """Typed state, and text if that was asked for."""

    agent: Address
    #: The agent's row of the directory packet, as JSON.
    row: str
    #: Absent when it is not running.
    presence: Presence | None
    excerpt: Excerpt | None
    #: Codes for what was cut or cannot be recovered (O3).
    limitations: list[str]
    #: The durable way to get what the excerpt lacks.
    advice: str | None
    details: list[Detail]


#: How a pinned wait ended.
#: - `not_running`: The pinned process is gone, or there was none (W3).
WaitEnd = Literal["reached", "not_running", "timed_out"]


class Waited(TypedDict):
    """The end of a pinned wait, and what it had pinned (W1)."""

    end: WaitEnd
    agent: Address
    work_item: str | None
    #: The pinned process's last presence.
    presence: Presence | None
    #: The sequence number when the wait began (W2).
    sequence_before: int
    sequence: int
    details: list[Detail]


class Process(TypedDict):
    """One process, told apart from a later one with the same pid."""

    pid: int
    #: Its start time, in any unit that stays the same for its whole life.
    started: int


class Binding(TypedDict):
    """Ties a registered agent to one process in one place."""

    agent: Address
    #: The profile to read its screen with. Without one, its messages stay in the inbox.
    kind: NotRequired[str | None]
    #: The name of a declared provider.
    provider: str
    #: All that the host needs to find the terminal again. The component only hands it back.
    location: str
    #: Shown to readers as `provider_session_ref`.
    session_ref: str
    #: The agent's own process.
    process: Process
    #: The agent's parent, if that adopts its orphans. Calls traced to it are the agent's too.
    keeper: NotRequired[Process | None]
    #: The folder that it was started in.
    folder: str


class Explanation(TypedDict):
    """Why an agent has its state, and why its messages wait."""

    agent: Address
    binding: Binding | None
    presence: Presence | None
    draft: bool
    #: Which cue gave the state.
    cue: str
    #: The code for why a message in `auto` mode would be held now, if it would.
    hold: str | None
    #: The same for people.
    hold_explanation: str | None
    #: If some are left out (G9), the detail `pending_omitted` counts them.
    pending: list[Receipt]
    details: list[Detail]


class Limit(TypedDict):
    """A limit, by its name in docs/settings.md."""

    name: str
    value: int


class Status(TypedDict):
    """The state of messaging as a whole."""

    paused: bool
    limits: list[Limit]
    #: The `queued` and `not-submitted` messages. If some are left out (G9), the detail
    #: `pending_omitted` counts them, as `unconfirmed_omitted` does for the next list.
    pending: list[Receipt]
    #: The `stalled` and `in-doubt` messages that nobody has cleared and that have not aged out.
    unconfirmed: list[Receipt]
    details: list[Detail]


#: What a call is answered with. Any call may be answered with `refused`.
#: - `refused` (Problem)
#: - `done` (list[Detail]): It was done. Calls of later releases put what they have to say in the details.
#: - `packet` (Packet)
#: - `receipt` (Receipt)
#: - `receipts` (Receipts)
#: - `settlement` (Settlement)
#: - `observation` (Observation)
#: - `waited` (Waited)
#: - `explanation` (Explanation)
#: - `status` (Status)
Reply = dict[str, Any]


class Answer(TypedDict):
    """The one answer to a call."""

    ticket: int
    reply: Reply


class Change(TypedDict):
    """Sets a key, or deletes it when there is no value."""

    key: str
    value: str | None


class Range(TypedDict):
    """The keys with `start <= key < end`, compared bytewise."""

    start: str
    end: str
    #: Give at most this many: the first, or with `reverse` the last, last first.
    limit: int
    reverse: bool


class ReadOrder(TypedDict):
    """Asks for the last `lines` lines of a source."""

    binding: Binding
    source: Source
    lines: int


class WriteOrder(TypedDict):
    """Asks for a write. Perform it only if the binding's process is still in that terminal."""

    binding: Binding
    #: Free of control characters but for line feeds and tabs. Empty for `enter`.
    text: str
    #: The `stamp` of the look that allowed this write. A host that can tell that a key was
    #: pressed or the screen has changed since then writes nothing, and reports `stale`.
    stamp: str
    #: For `submit`: enter a running turn, and do not wait for its end.
    steer: bool
    #: Do not begin the write later than this many milliseconds from now.
    within_ms: int


class Extension(TypedDict):
    """An action of a later release. Only a host that lists its name in `options.actions` gets it."""

    name: str
    binding: Binding | None
    details: list[Detail]


@final
class ActionCommit(TypedDict):
    #: Apply all the changes or none, durably: `done`.
    commit: list[Change]


@final
class ActionFetch(TypedDict):
    #: Get those of the keys that exist: `entries`.
    fetch: list[str]


@final
class ActionScan(TypedDict):
    #: Get a range of keys: `entries`.
    scan: Range


@final
class ActionLook(TypedDict):
    #: Look at the agent now, and send it nothing: `seen` or `gone`.
    look: Binding


@final
class ActionRead(TypedDict):
    #: Read text from its terminal, and send it nothing: `text` or `gone`.
    read: ReadOrder


@final
class ActionPaste(TypedDict):
    #: Write the text as one bracketed paste: `done`.
    paste: WriteOrder


@final
class ActionEnter(TypedDict):
    #: Write one carriage return: `done`.
    enter: WriteOrder


@final
class ActionSubmit(TypedDict):
    #: Hand the text to the agent's own input channel, as one prompt: `done`.
    submit: WriteOrder


@final
class ActionExtension(TypedDict):
    extension: Extension


#: One thing to do. Each comment names the outcome that reports success.
Action = (
    ActionCommit
    | ActionFetch
    | ActionScan
    | ActionLook
    | ActionRead
    | ActionPaste
    | ActionEnter
    | ActionSubmit
    | ActionExtension
)


class Effect(TypedDict):
    """An action, and the id to report its outcome under, exactly once."""

    id: int
    action: Action


class Step(TypedDict):
    """What the host does next."""

    #: Perform these, in any order or side by side, and report each to `complete`.
    effects: list[Effect]
    #: Pass these to their callers.
    answers: list[Answer]
    #: Call `tick` at this monotonic time. It replaces the last step's; none means sleep.
    wake_at_ms: int | None


class Ancestor(TypedDict):
    """One process on the way from a caller to the root of the process tree."""

    process: Process
    command: list[str]


class Lineage(TypedDict):
    """What the host found out about a calling process."""

    #: The calling process first, then its parent, and so on.
    ancestors: list[Ancestor]
    #: Whether the trace reached the root.
    complete: bool
    #: Whether the caller's environment says that it was started under a bound agent.
    marked: bool


class Page(TypedDict):
    """Which rows to list (D4)."""

    #: The `next_cursor` of the page before.
    cursor: NotRequired[str | None]
    #: At most this many rows, from 1 to 1,000. The default is 24.
    size: NotRequired[int | None]


class ProviderStatus(TypedDict):
    """Whether one provider answered."""

    name: str
    reachable: bool


class Sighting(TypedDict):
    """The presence of one agent of the goal that is listed."""

    agent: str
    presence: Presence


class PresenceReport(TypedDict):
    """Presence that the host gathered by itself. A sighting never makes a row (D3)."""

    providers: list[ProviderStatus]
    sightings: list[Sighting]


class Declaration(TypedDict):
    """What a provider says of itself (V). The component offers only what is declared."""

    name: str
    #: How a caller proves that it is inside.
    caller_proof: str
    #: Its identifiers, and their fate on move, close and restart.
    identifiers: str
    #: How its states map to `liveness`.
    states: str
    sources: list[Source]
    #: The most lines that one read can give.
    max_lines: int
    #: Whether it can paste and press Enter. If not, messages stay in the inbox.
    writes: bool
    #: The ways in which a write can fail.
    delivery_errors: list[str]
    #: What survives a detach, a server restart and a reboot.
    survives: str
    #: Whether its looks can carry a pinned wait.
    pinned_waits: bool
    #: The sequence that waits rest on.
    sequence: str
    #: Its own rollup, if it has one.
    rollup: NotRequired[str | None]
    details: list[Detail]


class Entry(TypedDict):
    """A stored record. Keys are ASCII. Values are the component's own, and carry their version."""

    key: str
    value: str


class Cursor(TypedDict):
    """Where the terminal's cursor is, counted from 0."""

    column: int
    row: int
    visible: bool


class Screen(TypedDict):
    """The live screen of a terminal, whatever a person has scrolled to."""

    columns: int
    rows: int
    #: The rows, top first, joined by line feeds, with SGR sequences for their styles.
    #: A style carries over from one row to the next. Other sequences are skipped.
    ansi: str
    #: Absent where the provider cannot tell.
    cursor: NotRequired[Cursor | None]
    title: str
    #: Whether the alternate screen is on, where the provider can tell.
    alternate: NotRequired[bool | None]


class View(TypedDict):
    """What a look showed."""

    screen: Screen
    #: The process that the host found there.
    process: Process
    #: Whatever keeps a write from arriving as a paste: `copy_mode`, `stopped`, `not_foreground`,
    #: `input_off`, `no_bracketed_paste`, `not_reading` (earlier input is still unread). Any entry,
    #: known or not, holds messages (S7).
    obstacles: list[str]
    #: The provider's own opinion. It can only make the component more careful.
    provider_state: NotRequired[Liveness | None]
    #: How long ago a person last pressed a key there, where the provider can tell.
    last_key_ms_ago: NotRequired[int | None]
    #: Whether the agent's own input channel is open, so that `submit` would work.
    channel_open: bool
    #: Opaque. It comes back in the write that this look allows.
    stamp: str
    details: list[Detail]


class TerminalText(TypedDict):
    """What a read gave."""

    #: Lines joined by line feeds. The component removes control sequences and credentials.
    text: str
    #: Whether the source has earlier lines.
    more: bool
    #: Whether the alternate screen is on, which keeps no history.
    alternate: bool
    #: Codes for anything else that is lost, such as `history_lost_on_restart` (O3).
    limits: list[str]


#: How an action went.
#: - `done`
#: - `entries` (list[Entry])
#: - `seen` (View)
#: - `text` (TerminalText)
#: - `gone`: The binding's process has ended, or its terminal holds another. Nothing was written.
#: - `stale`: The terminal changed after the look. Nothing was written; the component looks again.
#: - `failed` (str): It failed, and certainly nothing was written or stored. The text is the cause.
#: - `uncertain` (str): It may have happened, in whole or in part. The text is the cause.
Outcome = Variant


class Letter(TypedDict):
    """The text of a message, and how repeats of it are treated (S4)."""

    body: str
    #: A repeat of this key by the same sender returns the first receipt.
    key: NotRequired[str | None]
    #: Send it even if the same body has just gone to the same target.
    again: bool


class LogQuery(TypedDict):
    """Which part of the record to show."""

    #: Only messages from or to this agent. An agent only ever sees its own.
    agent: NotRequired[str | None]
    #: Only messages older than the one with this id.
    before: NotRequired[str | None]
    #: At most this many, the newest, from 1 to 1,000. The default is 50.
    limit: NotRequired[int | None]


class ExcerptQuery(TypedDict):
    """Asks for terminal text (O2)."""

    #: The default is `visible`.
    source: NotRequired[Source | None]
    #: The default is 40.
    lines: NotRequired[int | None]


class Classification(TypedDict):
    """What a profile makes of a screen."""

    #: `idle`, `working`, `blocked`, or `unknown` when nothing matches.
    liveness: Liveness
    #: The input holds something that a person entered.
    draft: bool
    #: Which cue gave this state, for people.
    cue: str
    details: list[Detail]


class CallerFacts(TypedDict):
    """What a host knows of a caller besides its lineage. Neither fact can widen its reach."""

    #: The host's own records show that one of its ancestors was bound. A store that was replaced
    #: or restored may not.
    ancestor_was_bound: bool
    #: It asks never to be taken for the operator, as a server that only agents should use does.
    agents_only: bool


class PresenceChange(TypedDict):
    """An agent has started, changed its liveness, or ended."""

    agent: Address
    #: Absent when it is not running.
    presence: Presence | None


class ChangePage(TypedDict):
    """What has changed, each thing once and as it is now."""

    presences: list[PresenceChange]
    #: The messages that are new, or have another state, reason or ending.
    receipts: list[Receipt]
    #: Gives what follows.
    cursor: str
    #: It lists every running agent and open message, in place of all that came before. Past 500
    #: messages, the rest come at once in the pages that follow.
    is_snapshot: bool


class Handover(TypedDict):
    binding: Binding
    #: One prompt, free of control characters but for line feeds and tabs.
    text: str
    #: The main conversation, as last reported. Give the text to no other.
    conversation: str | None
    #: Enter a running turn, and do not wait for its end.
    steer: bool


@final
class HandoverOutcomeUnavailable(TypedDict):
    #: The channel certainly took nothing. The message may be typed.
    unavailable: str


@final
class HandoverOutcomeRefused(TypedDict):
    #: The agent's own policy turned it down. It is never typed.
    refused: str


@final
class HandoverOutcomeUncertain(TypedDict):
    #: It may have been taken. It is never sent again.
    uncertain: str


#: How a hand-over went. Each text is the cause.
#: - `gone`: The binding's process has ended, and took nothing.
HandoverOutcome = (
    Literal["taken", "gone"]
    | HandoverOutcomeUnavailable
    | HandoverOutcomeRefused
    | HandoverOutcomeUncertain
)

#: What a grant makes of an agent of another goal (A1).
Role = Literal["steward", "delegate"]


class Edited(TypedDict):
    text: str
    #: How many entries were added, changed or removed.
    changes: int


class RegistryFile(TypedDict):
    #: Its name for people.
    source: str
    text: str
    #: Why the host could not read it, in which case the text is ignored.
    fault: NotRequired[Problem | None]


#: - `answered`: The target replied.
#: - `finished`: The turn that took it ended with no reply. It does not mean that the work is done.
#: - `interrupted`: That turn was aborted, or failed.
#: - `exited`: The process that took it ended first.
#: - `dropped`: It expired, or was cleared, cancelled or declined.
Ending = Literal["answered", "finished", "interrupted", "exited", "dropped"]


@final
class ExitStatusCode(TypedDict):
    code: int


@final
class ExitStatusSignal(TypedDict):
    signal: int


#: How a process ended.
ExitStatus = ExitStatusCode | ExitStatusSignal


class HistoryEvent(TypedDict):
    #: Ids sort in the order of their events.
    id: str
    at_ms: int
    #: `started`, `blocked`, `unblocked`, `exited`, `message`, `ending` or `renamed`. Pass over any other.
    kind: str
    #: Whom it happened to. For a message or a request, that is the target.
    agent: Address
    sender: Address | None
    message_id: str | None
    ending: Ending | None
    exit: ExitStatus | None
    #: One sentence for people. Not safe to print on a terminal as it is.
    explanation: str
    #: `kind`, `folder`, `question`, `crashed`, `request`, `in_reply_to`, `preview`, `former_name` or,
    #: for a start or an exit on another node, `machine`.
    details: list[Detail]


class HistoryPage(TypedDict):
    """Events, oldest first."""

    events: list[HistoryEvent]
    #: Gives what follows, now or later. A page can be empty and still have more.
    cursor: str
    more: bool


class Member(TypedDict):
    """A node, as its owner admits it."""

    #: Its `node-id`.
    id: str
    #: For people: 1 to 63 letters, digits, `.`, `_` or `-`.
    name: str
    #: Opaque, such as a public key, and up to 256 bytes. Every node of the link is told it.
    key: str


class LinkNode(TypedDict):
    """What this node knows of one node of a link."""

    member: Member
    #: For a guest, the node that passes all its frames on.
    via: str | None
    #: `this`, `reachable`, `silent`, `incompatible` or `revoked`.
    standing: str
    #: For people: what is wrong, and the next step.
    explanation: str | None
    #: How long ago it was last known to be there. Absent if that was not in this run.
    heard_ms_ago: int | None
    #: The agents that run there, by its last word.
    agents: list[str]
    #: The messages for it that it has yet to store.
    unacknowledged: int
    #: Its frames that were dropped as unreadable, too large or too many.
    bad_frames: int
    details: list[Detail]


class Link(TypedDict):
    """A goal's link."""

    goal: str
    #: This node's id.
    node: str
    #: The id of the node that shares the goal.
    owner: str
    nodes: list[LinkNode]
    #: Why it carries no messages: `link_not_admitted` until the owner's first word, `link_revoked`,
    #: `goal_conflict` or `goal_not_registered`.
    trouble: Problem | None
    #: The frames that came from no node of the link, or were for none.
    stray_frames: int
    details: list[Detail]


class Frame(TypedDict):
    #: The id of the node to give it to.
    to: str
    #: Opaque, and at most 262,144 bytes.
    data: str
    #: It is still of use hours later, so keep it for a node that is away if you can.
    is_durable: bool


class NodeAddress(TypedDict):
    """An agent, and the node that it runs on."""

    node: str
    goal: str
    agent: str


class NameChange(TypedDict):
    goal: str
    #: The agent that is renamed. Absent if the goal is.
    agent: NotRequired[str | None]
    to: str


class Moved(TypedDict):
    """How far the stored records have been moved."""

    #: The messages that this call moved.
    messages: int
    #: Those of them that were waiting, and are cleared because their goal is removed.
    cleared: list[Receipt]
    #: Call again with this, until there is none.
    next_cursor: str | None


class RequestStatus(TypedDict):
    """What is known of a request."""

    #: Its id among all nodes.
    uid: str
    target: NodeAddress
    #: Without its body.
    receipt: Receipt
    #: Absent while it is open.
    ending: Ending | None
    #: The reply as it was sent, or the turn's final text. Not safe to print on a terminal as it is.
    answer: str | None
    reply_id: str | None
    exit: ExitStatus | None
    ended_at_ms: int | None
    #: A code for how it ended or, while it is open, for what it is stuck at: `dialog`, `stalled`
    #: or `in_doubt`.
    reason: str | None
    #: The same for people, with a dialog's question.
    explanation: str | None
    #: Codes for what the answer lacks, such as `no_final_text` or `answer_cut` (O3).
    limitations: list[str]
    details: list[Detail]


#: Why `collect` returned.
#: - `ended`: All have ended or, with `any`, one has.
#: - `stuck`: One is stuck, and its asker had not been told. Show that, and collect again.
CollectEnd = Literal["ended", "stuck", "timed_out"]


class Collection(TypedDict):
    end: CollectEnd
    #: One for each id, in their order.
    requests: list[RequestStatus]


#: How a turn ended.
#: - `finished`: The agent has no more to say. It does not mean that the work is done.
#: - `declined`: The agent or a hook of its user turned the prompt down, and nothing ran.
TurnEnding = Literal["finished", "interrupted", "failed", "declined"]


class TurnEnd(TypedDict):
    ending: TurnEnding
    #: The final text or, for a failure, the error.
    text: NotRequired[str | None]
    #: The turn's prompt, for an agent that tells it only now.
    prompt: NotRequired[str | None]


@final
class TurnEventPromptOffered(TypedDict):
    #: It was given this prompt, which may yet be declined. During a turn, it waits for a tool to
    #: run, or for the next turn.
    prompt_offered: str | None


@final
class TurnEventTurnStarted(TypedDict):
    #: A turn runs on this prompt. During a turn, the prompt has joined it.
    turn_started: str | None


@final
class TurnEventDialogOpened(TypedDict):
    #: It asks a person this.
    dialog_opened: str | None


@final
class TurnEventTurnEnded(TypedDict):
    turn_ended: TurnEnd


#: Something that an agent did.
#: - `conversation_opened`: This is now its main conversation, and it will report every turn that finishes.
#: - `progress`: A tool has run, and the turn goes on. It closes a dialog too.
TurnEvent = (
    Literal["conversation_opened", "progress", "dialog_closed"]
    | TurnEventPromptOffered
    | TurnEventTurnStarted
    | TurnEventDialogOpened
    | TurnEventTurnEnded
)


class TurnReport(TypedDict):
    event: TurnEvent
    #: The agent's own id of the conversation, where it gives one. Report nothing of a subagent
    #: or a side chat but its dialogs.
    conversation: NotRequired[str | None]
    #: The agent's own id of the turn, where it gives one. With it, a report can come late or twice.
    turn_id: NotRequired[str | None]


class Reported(TypedDict):
    #: A message waits that could be handed over now. A hook that can continue a turn stays for it.
    message_waits: bool
    details: list[Detail]


class Turn(TypedDict):
    """One turn. Its texts are advisory, and have no control sequences or credentials (O1, O4)."""

    conversation: str | None
    prompt: str | None
    #: Absent while it runs.
    ending: TurnEnding | None
    text: str | None
    started_at_ms: int
    ended_at_ms: int | None
    #: Codes for what was cut or is not known (O3).
    limitations: list[str]


class TurnList(TypedDict):
    """An agent's last turns, oldest first."""

    agent: Address
    turns: list[Turn]
    #: Whether earlier ones are kept.
    more: bool
    limitations: list[str]


class Notice(TypedDict):
    """Something that only a person can clear."""

    agent: Address
    #: `draft` or `unknown_screen`, once that has held a message for a minute with nobody
    #: typing; `dialog`, in the turn that took a request; or `crashed`, until the agent runs again.
    code: str
    #: The same for people, with the command that shows why.
    explanation: str
    #: Empty for a crash.
    message_id: str
    #: When it began. It stays the same while the cause lasts, so a host can tell it once.
    since_ms: int


class Summary(TypedDict):
    """The state of messaging in a few numbers."""

    paused: bool
    #: The `queued` and `not-submitted` messages.
    pending: int
    #: The `stalled` and `in-doubt` messages that nobody has cleared.
    unconfirmed: int
    #: The messages in the operator's inbox.
    for_operator: int
    #: The writes that a stop would leave in doubt.
    writing: int
    notices: list[Notice]
    details: list[Detail]


class Verification(TypedDict):
    """One page of a check of the store."""

    #: The keys that cannot be read.
    damaged: list[str]
    #: Absent on the last page.
    next_cursor: str | None
