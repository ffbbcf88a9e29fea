# Written by scripts/python-types.py from wit/. Do not edit.
"""The signature of each call and event that a driver takes."""

from abc import abstractmethod
from typing import Any, Literal, overload

from peerage import types


class Events:
    @overload
    def notify(self, event: Literal["tick"]) -> None:
        """Lets time pass. An early or extra tick does no harm."""

    @overload
    def notify(self, event: Literal["changed"], agent: types.Address, /) -> None:
        """Hints that an agent's terminal or process has changed. Optional: the component also polls."""

    @overload
    def notify(
        self, event: Literal["exited"], process: types.Process, status: types.ExitStatus, /
    ) -> None:
        """Says how a bound process ended. Optional: a look also finds that it is gone, but not why."""

    def notify(self, event: str, *arguments: Any) -> None:
        """Gives the component an event such as `changed`, with the arguments that follow `now`."""
        self._notify(event, *arguments)

    @abstractmethod
    def _notify(self, event: str, *arguments: Any) -> None: ...


class BlockingCalls(Events):
    @overload
    def call(self, caller: types.Caller, method: Literal["ready"]) -> list[types.Detail]:
        """Answers `done` once the store has been read, or says why it cannot be."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["bind"], binding: types.Binding, /
    ) -> list[types.Detail]:
        """Binds an agent: `done`. Only for the operator."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["signal"], event: str, prompt: str | None, /
    ) -> list[types.Detail]:
        """Reports a lifecycle hook of the calling agent: `done`. The events are `turn_started` (with
        the prompt, if known), `gate_opened`, `gate_closed` and `turn_ended`; others are ignored.
        """

    @overload
    def call(
        self, caller: types.Caller, method: Literal["directory"], page: types.Page, /
    ) -> types.Packet:
        """Lists one page of a goal, with live presence and waiting messages: `packet`."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["observe"],
        agent: str,
        excerpt: dict[str, Any] | types.ExcerptQuery | None,
        /,
    ) -> types.Observation:
        """Looks at one agent: `observation`."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["send"],
        target: str,
        letter: dict[str, Any] | types.Letter,
        mode: types.Mode,
        /,
    ) -> types.Receipt:
        """Sends a message: `receipt`, once it is stored."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["reply_to", "reply-to"],
        message_id: str,
        letter: dict[str, Any] | types.Letter,
        /,
    ) -> types.Receipt:
        """Answers a message that was sent to the caller, in `follow-up` mode: `receipt`."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["receipt"], message_id: str, /
    ) -> types.Receipt:
        """What is known of a message: `receipt`."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["settle"], message_id: str, timeout_ms: int, /
    ) -> types.Settlement:
        """Waits for a message's outcome: `settlement`."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["inbox"], agent: str | None, mark_read: bool, /
    ) -> types.Receipts:
        """The messages that wait for an agent, by default the caller: `receipts`. An agent's call
        marks them read. The operator's only looks, unless `mark-read` is set for its own inbox.
        Where an answer can be lost or cut on its way, use `offer-inbox` of 2.0.0.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["log"],
        query: dict[str, Any] | types.LogQuery,
        /,
    ) -> types.Receipts:
        """The durable record of a goal's messages: `receipts`."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["wait"],
        agent: str,
        until: list[types.Liveness] | tuple[types.Liveness, ...],
        timeout_ms: int,
        /,
    ) -> types.Waited:
        """Waits until an agent changes to one of these states (by default `idle` or `blocked`): `waited`."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["explain"], agent: str, /
    ) -> types.Explanation:
        """Says why an agent has its state: `explanation`. Only for the operator."""

    @overload
    def call(self, caller: types.Caller, method: Literal["status"]) -> types.Status:
        """The state of messaging: `status`. Only for the operator."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["set_paused", "set-paused"], paused: bool, /
    ) -> types.Status:
        """Pauses or resumes all messaging (G5): `status`. Only for the operator."""

    @overload
    def call(self, caller: types.Caller, method: Literal["clear"], agent: str, /) -> types.Receipts:
        """Clears one agent's queue (G6): the `receipts` of what was cleared. Only for the operator."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["watch"], cursor: str | None, timeout_ms: int, /
    ) -> types.ChangePage:
        """Waits for the changes after a cursor, up to the time-out, and meanwhile looks at the agents.
        With no cursor, or one from before a restart, a renaming or the last 10,000 changes, it gives
        a snapshot at once. The caller gets what it would get of `events`.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["events"],
        since_ms: int | None,
        cursor: str | None,
        timeout_ms: int,
        /,
    ) -> types.HistoryPage:
        """A page of the events in the caller's scope, from a time or a cursor on. With nothing to give, it
        waits up to the time-out. The operator gets those of its `goal` or `default-goal`, or else of all.
        """

    @overload
    def call(
        self, caller: types.Caller, method: Literal["expect_exit", "expect-exit"], agent: str, /
    ) -> list[types.Detail]:
        """Says that the operator is about to end this agent, which is then no crash: `done`."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["offer_inbox", "offer-inbox"],
        max_bytes: int,
        split: bool,
        /,
    ) -> types.Receipts:
        """The oldest messages that wait for the caller, as many as fit `max-bytes` when written as
        JSON: `receipts`. Nothing is marked yet, but they are not typed for the next 10 seconds.
        Each has the detail `token`, and the state that it will have once that is confirmed.

        A first message that does not fit comes whole all the same or, with `split`, in parts:
        one to an offer, with the details `offset` and `body_bytes`, counted in UTF-8.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["confirm_read", "confirm-read"],
        tokens: list[str] | tuple[str, ...],
        /,
    ) -> list[types.Detail]:
        """Says that the reader has been handed what these tokens stand for: `done`. A message is
        `read` once all of it is confirmed. A token that is out of date is ignored.
        """

    @overload
    def call(self, caller: types.Caller, method: Literal["introduce"]) -> str:
        """This node's id, after writing the store if it is new."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["share_goal", "share-goal"],
        name: str,
        key: str,
        /,
    ) -> types.Link:
        """Shares the caller's goal, with this node as its owner. Calling it again changes the name and the key."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["admit_node", "admit-node"],
        member: types.Member,
        /,
    ) -> types.Link:
        """Adds a node to the link of the caller's goal, in place of any of its name that does not answer.
        Only the owner can.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["admit_guest", "admit-guest"],
        member: types.Member,
        own_name: str,
        /,
    ) -> types.Link:
        """The same for a guest, which reaches the others only through this node. Any node that is no guest
        can have the owner admit one. A goal with no link is shared first, under `own-name`.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["join_goal", "join-goal"],
        goal: str,
        owner: types.Member,
        via: str | None,
        /,
    ) -> types.Link:
        """Joins a goal that `owner` shares, as a guest of `via` if that is given. The goal appears here
        with the owner's first frames, and is kept in the store. Calling it again does no harm.
        """

    @overload
    def call(
        self, caller: types.Caller, method: Literal["revoke_node", "revoke-node"], name: str, /
    ) -> types.Link:
        """Takes the node of this name, and its guests, off the caller's goal. Only the owner can."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["leave_link", "leave-link"], goal: str, /
    ) -> list[types.Detail]:
        """Hands back what waits here, tells the owner, and ends the link: `done`, within 6 s. The detail
        `untold` names the nodes that could not be told. When the owner leaves, the link ends for all.
        """

    @overload
    def call(
        self, caller: types.Caller, method: Literal["list_links", "list-links"], probe: bool, /
    ) -> list[types.Link]:
        """Every link of this node, by goal. With `probe`, each node is first asked whether it is there."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["take_frames", "take-frames"],
        goal: str,
        guest: str | None,
        timeout_ms: int,
        /,
    ) -> list[types.Frame]:
        """Waits until there are frames to send, up to the time-out: those for one guest of this node or,
        with none, those for all other nodes. Refused with `not_linked` once there is no such link.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["receive_frames", "receive-frames"],
        goal: str,
        sender: str,
        frames: list[str] | tuple[str, ...],
        /,
    ) -> list[types.Detail]:
        """Takes in frames that the host knows to be from the node `sender`: `done`. Bad ones are counted
        and dropped. The detail `roster` changes whenever the link's nodes may have.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["ask_to_register", "ask-to-register"],
        agent: str,
        /,
    ) -> list[types.Detail]:
        """Asks the owner of the caller's goal to register a name: `done`, once it is registered here too."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["take_registrations", "take-registrations"],
        timeout_ms: int,
        /,
    ) -> list[types.Address]:
        """For an owner's host: waits for names that other nodes ask to have registered, up to the time-out.
        Edit and load the registry, or do not, and then call `answer-registration` for each.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["answer_registration", "answer-registration"],
        agent: types.Address,
        refusal: types.Problem | None,
        /,
    ) -> list[types.Detail]:
        """`done`. The other node is told the code of a refusal and its reason, so name no path in it."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["rename"],
        change: types.NameChange,
        cursor: str | None,
        /,
    ) -> types.Moved:
        """Moves bindings, messages, transcripts and events to the new name. Only for the operator. It can
        be repeated after a failure.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["retire_goal", "retire-goal"],
        goal: str,
        clear: bool,
        cursor: str | None,
        /,
    ) -> types.Moved:
        """Moves a goal's records to `GOAL~removed`, out of reach of a later goal of its id. Only for the
        operator. It is refused while an agent of the goal runs and, without `clear`, while a message waits.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["ask"],
        target: str,
        letter: dict[str, Any] | types.Letter,
        mode: types.Mode,
        waits: bool,
        /,
    ) -> types.Receipt:
        """Sends a request: `receipt`, once it is stored. With `waits` the asker says that it will
        `collect` it next, and is refused at once if that would close a circle of waiting agents.
        """

    @overload
    def call(
        self,
        caller: types.Caller,
        method: Literal["collect"],
        message_ids: list[str] | tuple[str, ...],
        any: bool,
        timeout_ms: int,
        /,
    ) -> types.Collection:
        """Waits for up to 100 requests. What it tells the asker is not sent to it as a message."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["inspect"], message_id: str, /
    ) -> types.RequestStatus:
        """What is known of a request. It changes nothing."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["withdraw"], message_id: str, /
    ) -> types.Receipt:
        """Takes back a pending message: `receipt`. For its sender or the operator."""

    @overload
    def call(self, caller: types.Caller, method: Literal["everyone"]) -> list[str]:
        """The names of the running agents of the caller's goal, sorted. Only for the operator."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["report"], report: types.TurnReport, /
    ) -> types.Reported:
        """Takes a report of the calling agent. The end of a turn is stored before the answer."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["transcript"], agent: str, turns: int | None, /
    ) -> types.TurnList:
        """The last turns of an agent in the caller's scope: 5 by default, and at most 100."""

    @overload
    def call(self, caller: types.Caller, method: Literal["overview"]) -> types.Summary:
        """Counts the messages of the caller's `goal`, or of all. Only for the operator."""

    @overload
    def call(
        self, caller: types.Caller, method: Literal["verify"], cursor: str | None, /
    ) -> types.Verification:
        """Reads a page of the stored messages. Only for the operator."""

    @overload
    def call(
        self,
        caller: types.Caller,
        method: str,
        _0: Any,
        _1: Any,
        _2: Any,
        _3: Any,
        _4: Any,
        _5: Any,
        /,
        *arguments: Any,
    ) -> Any:
        """A call that is passed on, as in `call(caller, method, *arguments)`, is not checked."""

    def call(self, caller: types.Caller, method: str, *arguments: Any) -> Any:
        """Makes a call of either version of the WIT, and returns its answer. A refusal is raised."""
        return self._call(caller, method, *arguments)

    @abstractmethod
    def _call(self, caller: types.Caller, method: str, *arguments: Any) -> Any: ...


class AsyncCalls(Events):
    @overload
    async def call(self, caller: types.Caller, method: Literal["ready"]) -> list[types.Detail]:
        """Answers `done` once the store has been read, or says why it cannot be."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["bind"], binding: types.Binding, /
    ) -> list[types.Detail]:
        """Binds an agent: `done`. Only for the operator."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["signal"], event: str, prompt: str | None, /
    ) -> list[types.Detail]:
        """Reports a lifecycle hook of the calling agent: `done`. The events are `turn_started` (with
        the prompt, if known), `gate_opened`, `gate_closed` and `turn_ended`; others are ignored.
        """

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["directory"], page: types.Page, /
    ) -> types.Packet:
        """Lists one page of a goal, with live presence and waiting messages: `packet`."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["observe"],
        agent: str,
        excerpt: types.ExcerptQuery | None,
        /,
    ) -> types.Observation:
        """Looks at one agent: `observation`."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["send"],
        target: str,
        letter: types.Letter,
        mode: types.Mode,
        /,
    ) -> types.Receipt:
        """Sends a message: `receipt`, once it is stored."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["reply_to", "reply-to"],
        message_id: str,
        letter: types.Letter,
        /,
    ) -> types.Receipt:
        """Answers a message that was sent to the caller, in `follow-up` mode: `receipt`."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["receipt"], message_id: str, /
    ) -> types.Receipt:
        """What is known of a message: `receipt`."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["settle"], message_id: str, timeout_ms: int, /
    ) -> types.Settlement:
        """Waits for a message's outcome: `settlement`."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["inbox"], agent: str | None, mark_read: bool, /
    ) -> types.Receipts:
        """The messages that wait for an agent, by default the caller: `receipts`. An agent's call
        marks them read. The operator's only looks, unless `mark-read` is set for its own inbox.
        Where an answer can be lost or cut on its way, use `offer-inbox` of 2.0.0.
        """

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["log"], query: types.LogQuery, /
    ) -> types.Receipts:
        """The durable record of a goal's messages: `receipts`."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["wait"],
        agent: str,
        until: list[types.Liveness] | tuple[types.Liveness, ...],
        timeout_ms: int,
        /,
    ) -> types.Waited:
        """Waits until an agent changes to one of these states (by default `idle` or `blocked`): `waited`."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["explain"], agent: str, /
    ) -> types.Explanation:
        """Says why an agent has its state: `explanation`. Only for the operator."""

    @overload
    async def call(self, caller: types.Caller, method: Literal["status"]) -> types.Status:
        """The state of messaging: `status`. Only for the operator."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["set_paused", "set-paused"], paused: bool, /
    ) -> types.Status:
        """Pauses or resumes all messaging (G5): `status`. Only for the operator."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["clear"], agent: str, /
    ) -> types.Receipts:
        """Clears one agent's queue (G6): the `receipts` of what was cleared. Only for the operator."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["watch"], cursor: str | None, timeout_ms: int, /
    ) -> types.ChangePage:
        """Waits for the changes after a cursor, up to the time-out, and meanwhile looks at the agents.
        With no cursor, or one from before a restart, a renaming or the last 10,000 changes, it gives
        a snapshot at once. The caller gets what it would get of `events`.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["events"],
        since_ms: int | None,
        cursor: str | None,
        timeout_ms: int,
        /,
    ) -> types.HistoryPage:
        """A page of the events in the caller's scope, from a time or a cursor on. With nothing to give, it
        waits up to the time-out. The operator gets those of its `goal` or `default-goal`, or else of all.
        """

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["expect_exit", "expect-exit"], agent: str, /
    ) -> list[types.Detail]:
        """Says that the operator is about to end this agent, which is then no crash: `done`."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["offer_inbox", "offer-inbox"],
        max_bytes: int,
        split: bool,
        /,
    ) -> types.Receipts:
        """The oldest messages that wait for the caller, as many as fit `max-bytes` when written as
        JSON: `receipts`. Nothing is marked yet, but they are not typed for the next 10 seconds.
        Each has the detail `token`, and the state that it will have once that is confirmed.

        A first message that does not fit comes whole all the same or, with `split`, in parts:
        one to an offer, with the details `offset` and `body_bytes`, counted in UTF-8.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["confirm_read", "confirm-read"],
        tokens: list[str] | tuple[str, ...],
        /,
    ) -> list[types.Detail]:
        """Says that the reader has been handed what these tokens stand for: `done`. A message is
        `read` once all of it is confirmed. A token that is out of date is ignored.
        """

    @overload
    async def call(self, caller: types.Caller, method: Literal["introduce"]) -> str:
        """This node's id, after writing the store if it is new."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["share_goal", "share-goal"],
        name: str,
        key: str,
        /,
    ) -> types.Link:
        """Shares the caller's goal, with this node as its owner. Calling it again changes the name and the key."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["admit_node", "admit-node"],
        member: types.Member,
        /,
    ) -> types.Link:
        """Adds a node to the link of the caller's goal, in place of any of its name that does not answer.
        Only the owner can.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["admit_guest", "admit-guest"],
        member: types.Member,
        own_name: str,
        /,
    ) -> types.Link:
        """The same for a guest, which reaches the others only through this node. Any node that is no guest
        can have the owner admit one. A goal with no link is shared first, under `own-name`.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["join_goal", "join-goal"],
        goal: str,
        owner: types.Member,
        via: str | None,
        /,
    ) -> types.Link:
        """Joins a goal that `owner` shares, as a guest of `via` if that is given. The goal appears here
        with the owner's first frames, and is kept in the store. Calling it again does no harm.
        """

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["revoke_node", "revoke-node"], name: str, /
    ) -> types.Link:
        """Takes the node of this name, and its guests, off the caller's goal. Only the owner can."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["leave_link", "leave-link"], goal: str, /
    ) -> list[types.Detail]:
        """Hands back what waits here, tells the owner, and ends the link: `done`, within 6 s. The detail
        `untold` names the nodes that could not be told. When the owner leaves, the link ends for all.
        """

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["list_links", "list-links"], probe: bool, /
    ) -> list[types.Link]:
        """Every link of this node, by goal. With `probe`, each node is first asked whether it is there."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["take_frames", "take-frames"],
        goal: str,
        guest: str | None,
        timeout_ms: int,
        /,
    ) -> list[types.Frame]:
        """Waits until there are frames to send, up to the time-out: those for one guest of this node or,
        with none, those for all other nodes. Refused with `not_linked` once there is no such link.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["receive_frames", "receive-frames"],
        goal: str,
        sender: str,
        frames: list[str] | tuple[str, ...],
        /,
    ) -> list[types.Detail]:
        """Takes in frames that the host knows to be from the node `sender`: `done`. Bad ones are counted
        and dropped. The detail `roster` changes whenever the link's nodes may have.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["ask_to_register", "ask-to-register"],
        agent: str,
        /,
    ) -> list[types.Detail]:
        """Asks the owner of the caller's goal to register a name: `done`, once it is registered here too."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["take_registrations", "take-registrations"],
        timeout_ms: int,
        /,
    ) -> list[types.Address]:
        """For an owner's host: waits for names that other nodes ask to have registered, up to the time-out.
        Edit and load the registry, or do not, and then call `answer-registration` for each.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["answer_registration", "answer-registration"],
        agent: types.Address,
        refusal: types.Problem | None,
        /,
    ) -> list[types.Detail]:
        """`done`. The other node is told the code of a refusal and its reason, so name no path in it."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["rename"],
        change: types.NameChange,
        cursor: str | None,
        /,
    ) -> types.Moved:
        """Moves bindings, messages, transcripts and events to the new name. Only for the operator. It can
        be repeated after a failure.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["retire_goal", "retire-goal"],
        goal: str,
        clear: bool,
        cursor: str | None,
        /,
    ) -> types.Moved:
        """Moves a goal's records to `GOAL~removed`, out of reach of a later goal of its id. Only for the
        operator. It is refused while an agent of the goal runs and, without `clear`, while a message waits.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["ask"],
        target: str,
        letter: types.Letter,
        mode: types.Mode,
        waits: bool,
        /,
    ) -> types.Receipt:
        """Sends a request: `receipt`, once it is stored. With `waits` the asker says that it will
        `collect` it next, and is refused at once if that would close a circle of waiting agents.
        """

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: Literal["collect"],
        message_ids: list[str] | tuple[str, ...],
        any: bool,
        timeout_ms: int,
        /,
    ) -> types.Collection:
        """Waits for up to 100 requests. What it tells the asker is not sent to it as a message."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["inspect"], message_id: str, /
    ) -> types.RequestStatus:
        """What is known of a request. It changes nothing."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["withdraw"], message_id: str, /
    ) -> types.Receipt:
        """Takes back a pending message: `receipt`. For its sender or the operator."""

    @overload
    async def call(self, caller: types.Caller, method: Literal["everyone"]) -> list[str]:
        """The names of the running agents of the caller's goal, sorted. Only for the operator."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["report"], report: types.TurnReport, /
    ) -> types.Reported:
        """Takes a report of the calling agent. The end of a turn is stored before the answer."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["transcript"], agent: str, turns: int | None, /
    ) -> types.TurnList:
        """The last turns of an agent in the caller's scope: 5 by default, and at most 100."""

    @overload
    async def call(self, caller: types.Caller, method: Literal["overview"]) -> types.Summary:
        """Counts the messages of the caller's `goal`, or of all. Only for the operator."""

    @overload
    async def call(
        self, caller: types.Caller, method: Literal["verify"], cursor: str | None, /
    ) -> types.Verification:
        """Reads a page of the stored messages. Only for the operator."""

    @overload
    async def call(
        self,
        caller: types.Caller,
        method: str,
        _0: Any,
        _1: Any,
        _2: Any,
        _3: Any,
        _4: Any,
        _5: Any,
        /,
        *arguments: Any,
    ) -> Any:
        """A call that is passed on, as in `call(caller, method, *arguments)`, is not checked."""

    async def call(self, caller: types.Caller, method: str, *arguments: Any) -> Any:
        """Makes a call of either version of the WIT, and returns its answer. A refusal is raised."""
        return await self._call(caller, method, *arguments)

    @abstractmethod
    async def _call(self, caller: types.Caller, method: str, *arguments: Any) -> Any: ...
