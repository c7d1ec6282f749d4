import { AsyncLocalStorage } from "node:async_hooks";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { AgentEvent, Channel, Command, Completion, Context, Logger, MethodCall, Params, Route, Service, Tool } from "chela";
import { offerOf } from "./channel.js";
import { describe, type Peer } from "./peer.js";
import { openAsyncStore, openStore, type StoreOptions } from "./store.js";
import { allowTypeScript } from "./typescript.js";

export interface Spec {
  id: string;
  dir: string;
  entry: string;
  config: Params;
  /** The manifest's hooks: the name of an export, by event. */
  hooks: Record<string, string>;
}

/** Names something that a plugin has registered. */
export interface Ref {
  plugin: string;
  name: string;
}

export interface Surroundings {
  config: Params;
  stateDir: string;
  context: Context;
}

export interface Hook {
  name: string;
  priority: number;
  handler(event: Params, context: Context): unknown;
}

type ToolMaker = (context: Context) => Tool | Tool[] | null | undefined;

/** The turn that the running code works for. */
export const current = new AsyncLocalStorage<Context>();

/** A plugin with all that it has registered. */
export class Plugin {
  error = "";
  /** The parts of OpenClaw's API that it has called in vain. */
  unsupported = new Set<string>();
  tools = new Map<string, { tool: Tool; make: ToolMaker }>();
  commands = new Map<string, Command>();
  methods = new Map<string, (call: MethodCall) => unknown>();
  channels = new Map<string, Channel>();
  routes: Route[] = [];
  services: Service[] = [];
  hooks: Hook[] = [];
  listeners: ((event: AgentEvent) => void)[] = [];
  logger: Logger;
  stateDir: string;

  constructor(
    readonly spec: Spec,
    private around: Surroundings,
    private peer: Peer,
    private changed: () => void,
  ) {
    const log = (level: string) => (message: unknown) => peer.notify("log", { plugin: spec.id, level, message: String(message) });
    this.logger = { debug: log("debug"), info: log("info"), warn: log("warn"), error: log("error") };
    this.stateDir = join(around.stateDir, spec.id);
  }

  async load(): Promise<void> {
    try {
      allowTypeScript(this.spec.entry);
      const exported = await import(pathToFileURL(this.spec.entry).href);
      const main = exported.default ?? exported;
      const register = typeof main === "function" ? main : (main.register ?? main.activate)?.bind(main);
      for (const [name, handlerName] of Object.entries(this.spec.hooks)) {
        const handler = exported[handlerName] ?? main[handlerName];
        if (typeof handler !== "function") throw new Error(`its manifest gives ${name} to ${handlerName}, which it does not export`);
        this.hooks.push({ name, handler, priority: 0 });
      }
      if (!register && this.hooks.length === 0) throw new Error("it exports no function, and none named register");
      await register?.(this.#api());
    } catch (error) {
      this.error = describe(error) || "it failed";
    }
  }

  /** Says what the gateway must know of the plugin. */
  catalog() {
    const { id } = this.spec;
    if (this.error) return { id, error: this.error };
    return {
      id,
      tools: [...this.tools.values()].map(({ tool: { name, description, parameters, readOnly } }) => {
        return { name, description, parameters, readOnly };
      }),
      commands: [...this.commands.values()].map((c) => ({ name: c.name, description: c.description, open: c.requireAuth === false })),
      routes: this.routes.map((r) => ({ path: r.path, prefix: r.match === "prefix", open: r.auth === "plugin" })),
      channels: [...this.channels.values()].map(offerOf),
      methods: [...this.methods.keys()],
      hooks: [...new Set(this.hooks.map((h) => h.name))],
      listens: this.listeners.length > 0,
      unsupported: [...this.unsupported],
    };
  }

  #api(): object {
    const on = (names: string | string[], handler: Hook["handler"], { priority = 0 } = {}) => {
      for (const name of [names].flat()) this.hooks.push({ name, handler, priority });
    };
    const registrations: Record<string, (...args: never[]) => unknown> = {
      on,
      registerHook: on,
      registerTool: (given: Tool | ToolMaker) => {
        const make = typeof given === "function" ? given : () => given;
        for (const tool of [make({ ...this.around.context }) ?? []].flat()) this.tools.set(tool.name, { tool, make });
      },
      registerCommand: (command: Command) => this.commands.set(command.name, command),
      registerHttpRoute: (route: Route) => this.routes.push(route),
      registerGatewayMethod: (name: string, handler: (call: MethodCall) => unknown) => this.methods.set(name, handler),
      registerService: (service: Service) => this.services.push(service),
      registerChannel: (channel: Channel) =>
        typeof channel.listen === "function" ? this.channels.set(channel.id, channel) : this.unsupported.add("registerChannel"),
    };
    const { id, dir, config: pluginConfig } = this.spec;
    const known: Params = { id, name: id, pluginConfig, config: this.around.config, logger: this.logger, runtime: this.#runtime() };
    known.resolvePath = (path: string) => resolve(dir, path);
    return new Proxy(known, {
      get: (_, key) => {
        if (typeof key !== "string" || !/^(on$|register)/.test(key)) return known[String(key)];
        return (...args: never[]) => {
          (registrations[key] ?? (() => this.unsupported.add(key)))(...args);
          this.changed();
        };
      },
    });
  }

  #runtime(): object {
    const config = () => this.around.config;
    return {
      config: { current: config, loadConfig: config },
      agent: { defaults: {} },
      llm: {
        complete: ({ messages, systemPrompt, model }: Completion) =>
          this.peer.call("llm.complete", { plugin: this.spec.id, messages, systemPrompt, model, context: current.getStore() }),
      },
      state: {
        resolveStateDir: () => this.stateDir,
        openKeyedStore: (options: StoreOptions) => openAsyncStore(this.stateDir, options),
        openSyncKeyedStore: (options: StoreOptions) => openStore(this.stateDir, options),
      },
      events: {
        onAgentEvent: (listener: (event: AgentEvent) => void) => {
          this.listeners.push(listener);
          this.changed();
        },
      },
    };
  }
}
