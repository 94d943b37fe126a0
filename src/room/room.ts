// The room: serves one repository's controller to any number of clients, and leaves when nobody needs it.
import { createServer, type Socket } from "node:net";
import { createJSONRPCErrorResponse, type JSONRPCRequest, JSONRPCServer } from "json-rpc-2.0";
import type { z } from "zod";
import { commandSchema, querySchema } from "../../state/commands.ts";
import { CheckFailed, messageOf, Refusal } from "../../state/refusal.ts";
import { perform } from "../flow/commands.ts";
import { Controller } from "../flow/controller.ts";
import { answer } from "../flow/queries.ts";
import { markSeen } from "../flow/recap.ts";
import type { Env } from "../workspace/places.ts";
import { Repository } from "../workspace/repository.ts";
import { otherVersion } from "./client.ts";
import { Follower } from "./follower.ts";
import { claimRoom } from "./socket.ts";
import { CHECK_FAILED, type Greeting, type Hello, REFUSED, receive, transmit, version } from "./wire.ts";

const UPDATE_MS = 50;
const LONGEST_REQUEST = 4 * 1024 * 1024;
/** How long a new room waits for the client that started it. */
const FIRST_CLIENT_MS = 10_000;

interface Client {
  socket: Socket;
  hello?: Hello;
  follower?: Follower;
}

export class Room {
  /** Resolves when the room has stopped, with all that it started. */
  readonly gone: Promise<void>;
  private readonly version = version();
  private readonly server = createServer((socket) => this.admit(socket));
  private readonly rpc = new JSONRPCServer<Client>({ errorListener: (_, error) => this.logFailure(error) });
  private readonly clients = new Set<Client>();
  private readonly controller: Controller;
  private opened: Promise<void> | undefined;
  private stopping: Promise<void> | undefined;
  private awaitingFirst: NodeJS.Timeout | undefined;
  private timer: NodeJS.Timeout | undefined;
  private lastUpdate = 0;
  private requests = 0;

  private constructor(repo: Repository, env: Env) {
    this.gone = new Promise((resolve) => this.server.once("close", resolve));
    this.controller = new Controller(repo, env, {
      changed: () => this.updateSoon(),
      entry: (task, change) => this.toFollowers((follower) => follower.entry(task, change)),
      event: (event) => this.toFollowers((follower) => follower.event(event)),
    });
    this.addMethods();
  }

  /** Undefined if the repository has a room already. */
  static async open(dir: string, env: Env): Promise<Room | undefined> {
    const repo = await Repository.open(dir, env);
    const room = new Room(repo, env);
    if (!(await claimRoom(repo.commonDir, room.server))) return undefined;
    room.awaitingFirst = setTimeout(() => {
      room.awaitingFirst = undefined;
      room.leaveIfIdle();
    }, FIRST_CLIENT_MS);
    await room.open().catch(async (error) => {
      await room.stop();
      throw error;
    });
    return room;
  }

  private open(): Promise<void> {
    this.opened ??= this.controller.open();
    return this.opened;
  }

  /** The socket stays until the last write is done, so that no second room starts beside this one. */
  stop(): Promise<void> {
    this.stopping ??= this.controller.close().finally(() => {
      clearTimeout(this.awaitingFirst);
      this.update();
      clearTimeout(this.timer);
      this.server.close();
      for (const { socket } of this.clients) socket.destroy();
    });
    return this.stopping;
  }

  private admit(socket: Socket): void {
    const client: Client = { socket };
    this.clients.add(client);
    receive(socket, (request: JSONRPCRequest) => void this.serve(client, request), LONGEST_REQUEST);
    socket.once("close", () => {
      this.clients.delete(client);
      if (client.follower?.wants.entries && !client.hello?.readOnly) markSeen(this.controller);
      this.leaveIfIdle();
    });
  }

  private async serve(client: Client, request: JSONRPCRequest): Promise<void> {
    if (this.stopping) return;
    this.requests += 1;
    try {
      await this.open();
      const response = await this.rpc.receive(request, client);
      // The stop cut it short, which the client learns as its socket closes.
      if (response?.error?.code === 0 && this.stopping) return;
      // What the client sees must be no older than the answer that it gets.
      client.follower?.flush(this.controller.view(), true);
      if (response) transmit(client.socket, response);
    } catch {
      client.socket.destroy();
    } finally {
      this.requests -= 1;
      this.updateSoon();
    }
  }

  private addMethods(): void {
    const { rpc, controller } = this;
    rpc.mapErrorToJSONRPCErrorResponse = (id, error) => {
      const code = error instanceof CheckFailed ? CHECK_FAILED : error instanceof Refusal ? REFUSED : 0;
      return createJSONRPCErrorResponse(id, code, controller.services.mask.text(messageOf(error)));
    };
    rpc.addMethod("hello", (hello: Hello, client): Greeting => {
      client.hello ??= hello;
      const { pid, jobs, units, active, live } = controller.view();
      return { version: this.version, pid, jobs, units, active, live };
    });
    rpc.addMethod("stop", (_, client) => {
      mayAct(client);
      setImmediate(() => void this.stop());
    });
    rpc.addMethod("follow", (wants: Follower["wants"], client) => {
      const { env } = this.known(client);
      client.follower ??= new Follower(client.socket, controller, wants);
      if (wants.entries) controller.lookForProblems(client.hello?.readOnly ? undefined : env);
    });
    rpc.addMethod("query", (query, client) => this.known(client) && answer(controller, parse(querySchema, query)));
    rpc.addMethod("command", (params, client) => {
      const hello = this.known(client);
      mayAct(client);
      const command = parse(commandSchema, params);
      if (command.type !== "stop") return perform(controller, command, hello);
      setImmediate(() => void this.stop());
      return { message: "The room is stopping. All work is kept." };
    });
  }

  private known(client: Client): Hello {
    const { hello } = client;
    if (hello?.version !== this.version)
      throw new Refusal(otherVersion(this.version, hello?.version ?? "of no version"));
    clearTimeout(this.awaitingFirst);
    this.awaitingFirst = undefined;
    return hello;
  }

  private logFailure(error: unknown): void {
    const cutShort = this.stopping && error instanceof Error && error.name === "AbortError";
    if (!(error instanceof Refusal) && !cutShort) console.error(error);
  }

  private toFollowers(tell: (follower: Follower) => void): void {
    for (const { follower } of this.clients) if (follower) tell(follower);
    this.updateSoon();
  }

  private updateSoon(): void {
    if (this.stopping) return;
    this.timer ??= setTimeout(() => this.update(), Math.max(0, this.lastUpdate + UPDATE_MS - performance.now()));
  }

  private update(): void {
    this.timer = undefined;
    this.lastUpdate = performance.now();
    const followers = [...this.clients].flatMap((client) => client.follower ?? []);
    const view = followers.length > 0 && this.controller.view();
    if (view) for (const follower of followers) follower.flush(view);
    this.leaveIfIdle();
  }

  private leaveIfIdle(): void {
    if (!this.opened || this.awaitingFirst || this.clients.size + this.requests > 0 || this.controller.busy) return;
    void this.stop();
  }
}

function mayAct({ hello }: Client): void {
  if (hello?.env.PIROOM_AGENT) throw new Refusal("An agent cannot decide or steer anything. That is a person's part.");
  if (!hello || hello.readOnly) throw new Refusal("This screen only watches. Open `piroom` without --watch to act.");
}

function parse<Schema extends z.ZodType>(schema: Schema, params: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(params);
  if (error) throw new Refusal(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}.`).join("\n"));
  return data;
}
