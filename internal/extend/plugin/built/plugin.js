import { AsyncLocalStorage } from "node:async_hooks";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { offerOf } from "./channel.js";
import { describe } from "./peer.js";
import { openAsyncStore, openStore } from "./store.js";
import { allowTypeScript } from "./typescript.js";
export const current = new AsyncLocalStorage();
export class Plugin {
    spec;
    around;
    peer;
    changed;
    error = "";
    unsupported = new Set();
    tools = new Map();
    commands = new Map();
    methods = new Map();
    channels = new Map();
    routes = [];
    services = [];
    hooks = [];
    listeners = [];
    logger;
    stateDir;
    constructor(spec, around, peer, changed) {
        this.spec = spec;
        this.around = around;
        this.peer = peer;
        this.changed = changed;
        const log = (level) => (message) => peer.notify("log", { plugin: spec.id, level, message: String(message) });
        this.logger = { debug: log("debug"), info: log("info"), warn: log("warn"), error: log("error") };
        this.stateDir = join(around.stateDir, spec.id);
    }
    async load() {
        try {
            allowTypeScript(this.spec.entry);
            const exported = await import(pathToFileURL(this.spec.entry).href);
            const main = exported.default ?? exported;
            const register = typeof main === "function" ? main : (main.register ?? main.activate)?.bind(main);
            for (const [name, handlerName] of Object.entries(this.spec.hooks)) {
                const handler = exported[handlerName] ?? main[handlerName];
                if (typeof handler !== "function")
                    throw new Error(`its manifest gives ${name} to ${handlerName}, which it does not export`);
                this.hooks.push({ name, handler, priority: 0 });
            }
            if (!register && this.hooks.length === 0)
                throw new Error("it exports no function, and none named register");
            await register?.(this.#api());
        }
        catch (error) {
            this.error = describe(error) || "it failed";
        }
    }
    catalog() {
        const { id } = this.spec;
        if (this.error)
            return { id, error: this.error };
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
    #api() {
        const on = (names, handler, { priority = 0 } = {}) => {
            for (const name of [names].flat())
                this.hooks.push({ name, handler, priority });
        };
        const registrations = {
            on,
            registerHook: on,
            registerTool: (given) => {
                const make = typeof given === "function" ? given : () => given;
                for (const tool of [make({ ...this.around.context }) ?? []].flat())
                    this.tools.set(tool.name, { tool, make });
            },
            registerCommand: (command) => this.commands.set(command.name, command),
            registerHttpRoute: (route) => this.routes.push(route),
            registerGatewayMethod: (name, handler) => this.methods.set(name, handler),
            registerService: (service) => this.services.push(service),
            registerChannel: (channel) => typeof channel.listen === "function" ? this.channels.set(channel.id, channel) : this.unsupported.add("registerChannel"),
        };
        const { id, dir, config: pluginConfig } = this.spec;
        const known = { id, name: id, pluginConfig, config: this.around.config, logger: this.logger, runtime: this.#runtime() };
        known.resolvePath = (path) => resolve(dir, path);
        return new Proxy(known, {
            get: (_, key) => {
                if (typeof key !== "string" || !/^(on$|register)/.test(key))
                    return known[String(key)];
                return (...args) => {
                    (registrations[key] ?? (() => this.unsupported.add(key)))(...args);
                    this.changed();
                };
            },
        });
    }
    #runtime() {
        const config = () => this.around.config;
        return {
            config: { current: config, loadConfig: config },
            agent: { defaults: {} },
            llm: {
                complete: ({ messages, systemPrompt, model }) => this.peer.call("llm.complete", { plugin: this.spec.id, messages, systemPrompt, model, context: current.getStore() }),
            },
            state: {
                resolveStateDir: () => this.stateDir,
                openKeyedStore: (options) => openAsyncStore(this.stateDir, options),
                openSyncKeyedStore: (options) => openStore(this.stateDir, options),
            },
            events: {
                onAgentEvent: (listener) => {
                    this.listeners.push(listener);
                    this.changed();
                },
            },
        };
    }
}
