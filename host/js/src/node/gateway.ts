import { resolve } from "node:path";

import { OPERATOR } from "../component.js";
import { Driver } from "../driver.js";
import type {
  Address,
  Detail,
  HandoverOutcome,
  Link,
  Peerage,
  Problem,
  Process,
  Store,
  Terminals,
} from "../index.js";
import { checked } from "../values.js";
import { Answers } from "./answers.js";
import { type JoinOptions, LinkEnds } from "./joining.js";
import { fromJson, toJson } from "./json.js";
import { type Launch, type LaunchOptions, launch } from "./launch.js";
import { type GatewayOptions, HostCommand, Pipe } from "./pipe.js";

/**
 * A driver whose agents have peerage's tools, hooks and commands. They reach it through a child
 * process, `peerage host serve`, which asks the kernel who calls.
 */
export class Gateway {
  private pipe!: Pipe;
  private opening!: Promise<Driver>;
  private openDriver!: Driver;
  private isClosed = false;
  private readonly linkEnds = new LinkEnds();

  private constructor(
    private readonly peerage: Peerage,
    private readonly command: HostCommand,
  ) {}

  /** As `Driver.open`, and resolves once agents can call. */
  static async open(
    peerage: Peerage,
    store: Store,
    terminals: Terminals | undefined,
    options: GatewayOptions,
  ): Promise<Gateway> {
    const gateway = new Gateway(peerage, new HostCommand(options));
    const withChannels = terminals && gateway.withChannels(terminals);
    gateway.opening = gateway.start().then(() => Driver.open(peerage, store, withChannels));
    try {
      gateway.openDriver = await gateway.opening;
    } catch (error) {
      gateway.isClosed = true;
      gateway.pipe.close();
      throw error;
    }
    return gateway;
  }

  get driver(): Driver {
    return this.openDriver;
  }

  /** How to start an agent, with what `peerage run` would add to this command. */
  launch(agent: Address, command: string[], options: LaunchOptions = {}): Promise<Launch> {
    return launch(this.command, agent, command, options);
  }

  /** The process that has this pid, as its binding must name it for its calls to be proven. */
  async process(pid: number): Promise<Process> {
    return fromJson(await this.pipe.ask("process", { pid }), "process") as Process;
  }

  /**
   * Joins a goal of the local daemon, and resolves once the goal is here. Load no registry for it.
   * The link outlasts restarts of the daemon and, with a durable store, of this host.
   */
  async join({ name, goal, home }: JoinOptions): Promise<Link> {
    const options = {
      name: checked(name, "string", "join: name"),
      goal: checked(goal, "option<string>", "join: goal"),
      home: checked(home, "option<string>", "join: home") && resolve(home as string),
    };
    const link = fromJson(await this.pipe.ask("join", options), "link") as Link;
    this.linkEnds.renew(link.goal);
    return link;
  }

  /** Has the owner of a joined goal register this name, unless it has. */
  async register(address: Address): Promise<void> {
    const { goal, agent } = checked(address, "address", "register: agent");
    await this.driver.call({ ...OPERATOR, goal }, "askToRegister", agent);
  }

  /**
   * Hands back the messages that wait here, and gives up a joined goal. The detail `untold` names the
   * nodes that could not be told.
   */
  async leave(goal: string): Promise<Detail[]> {
    const params = { goal: checked(goal, "string", "leave: goal") };
    return fromJson(await this.pipe.ask("leave", params), "list<detail>") as Detail[];
  }

  /** Resolves with the cause when a joined goal's link ends. A daemon's restart is no end. */
  ended(goal: string): Promise<Problem> {
    return this.linkEnds.of(goal);
  }

  /** Closes the driver too, and resolves once another host can have the folder. */
  async close(): Promise<void> {
    this.isClosed = true;
    // First, so that a waiting agent loses its connection, and tries again.
    this.pipe.close();
    this.driver.close();
    await this.pipe.ended;
  }

  /** A gateway that has listened is replaced when it ends. */
  private async start(): Promise<void> {
    let answers: Answers | undefined;
    const pipe = (this.pipe = new Pipe(this.command, async (question) => {
      const { goal, cause } = question.params;
      if (question.method === "link_ended")
        return this.linkEnds.note(goal as string, cause as Problem);
      const driver = await this.opening;
      return (answers ??= new Answers(this.peerage, driver)).to(question);
    }));
    await pipe.opened;
    void pipe.ended.then(() => {
      if (this.isClosed) return;
      answers?.cancelAll();
      // Without one each look fails, and says why.
      this.start().catch(() => {});
    });
  }

  /** Adds the agents' own input channels, which the gateway keeps. */
  private withChannels(terminals: Terminals): Terminals {
    const pidsWithChannel = new Set<number>();
    return {
      declarations: terminals.declarations,
      paste: (order) => terminals.paste(order),
      enter: (order) => terminals.enter(order),
      read: terminals.read?.bind(terminals),
      look: async (binding) => {
        // Typing could get round a channel's refusal, so a look with no word of it is none.
        await this.pipe.opened;
        const isOpen = await this.pipe.ask("channel_open", { binding: toJson(binding, "binding") });
        pidsWithChannel[isOpen ? "add" : "delete"](binding.process.pid);
        const outcome = await terminals.look(binding);
        const hasChannel = isOpen && outcome?.tag === "seen";
        return hasChannel ? { ...outcome, val: { ...outcome.val, channelOpen: true } } : outcome;
      },
      handOver: async (order) => {
        if (terminals.handOver && !pidsWithChannel.has(order.binding.process.pid))
          return terminals.handOver(order);
        const outcome = await this.pipe.ask("hand_over", { order: toJson(order, "handover") });
        return fromJson(outcome, "handover-outcome") as HandoverOutcome;
      },
    };
  }
}
