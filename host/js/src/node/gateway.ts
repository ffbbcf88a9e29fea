import { Driver } from "../driver.js";
import type { Address, HandoverOutcome, Peerage, Process, Store, Terminals } from "../index.js";
import { Answers } from "./answers.js";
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
