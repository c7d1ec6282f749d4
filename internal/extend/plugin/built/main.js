import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { channelMethods } from "./channel.js";
import { fire } from "./hooks.js";
import { serve } from "./http.js";
import { describe, Peer } from "./peer.js";
import { current, Plugin } from "./plugin.js";
import { resultOf, textOf } from "./result.js";
const input = createInterface({ input: process.stdin });
const [port, secret] = String(await once(input, "line")).split(" ");
const socket = connect(Number(port), "127.0.0.1").setNoDelay();
socket.on("close", () => process.exit()).write(`${secret}\n`);
const peer = new Peer(socket);
let plugins = [];
let loaded = false;
let serving = false;
const started = new Set();
const working = () => plugins.filter((plugin) => !plugin.error);
const catalog = () => plugins.map((plugin) => plugin.catalog());
process.on("unhandledRejection", (error) => peer.notify("log", { level: "error", message: `nothing caught: ${describe(error)}` }));
function startServices() {
    for (const { services, logger, stateDir } of serving ? working() : []) {
        for (const service of services.filter((s) => !started.has(s))) {
            started.add(service);
            (async () => service.start({ logger, stateDir }))().catch((error) => logger.error(`${service.id} did not start: ${describe(error)}`));
        }
    }
}
function changed() {
    if (loaded)
        peer.notify("catalog", catalog());
    startServices();
}
function find(ref, among) {
    const plugin = working().find((p) => p.spec.id === ref.plugin);
    const found = plugin && among(plugin);
    if (!found)
        throw new Error(`the plugin ${ref.plugin} no longer has ${ref.name}`);
    return found;
}
async function callTool(call, signal) {
    const { context, params } = call;
    const tool = find(call, (p) => [p.tools.get(call.name)?.make(context) ?? []].flat().find((t) => t.name === call.name));
    const onUpdate = (progress) => peer.notify("progress", { context, text: textOf(progress) });
    const run = () => (tool.execute ? tool.execute(context.toolCallId ?? "", params, signal, onUpdate) : tool.run?.(params, context));
    return resultOf(await current.run(context, run));
}
function callMethod(call) {
    const handler = find(call, (p) => p.methods.get(call.name));
    return new Promise((resolve, reject) => {
        const respond = (ok, payload, error) => ok ? resolve(payload) : reject(new Error(error?.message ?? textOf(payload)));
        (async () => handler({ params: call.params, respond }))().then((result) => result === undefined || resolve(result), reject);
    });
}
Object.assign(peer.methods, {
    ping: () => true,
    async load({ specs, ...around }) {
        plugins = specs.map((spec) => new Plugin(spec, around, peer, changed));
        for (const plugin of plugins)
            await plugin.load();
        loaded = true;
        return catalog();
    },
    start() {
        serving = true;
        startServices();
    },
    stop: () => Promise.allSettled([...started].map(async (service) => service.stop?.())).then(() => true),
    hook: (firing) => fire(working(), firing),
    event(event) {
        for (const listener of working().flatMap((plugin) => plugin.listeners))
            listener(event);
    },
    tool: callTool,
    method: callMethod,
    async command(call) {
        const command = find(call, (p) => p.commands.get(call.name));
        const reply = await current.run(call.context, () => command.handler({ ...call.context, args: call.args }));
        return typeof reply === "string" ? reply : (reply?.text ?? "");
    },
    http: (call, signal) => serve(find(call, (p) => p.routes.find((route) => route.path === call.name)), call, signal),
    ...channelMethods(peer, (ref) => find(ref, (p) => p.channels.get(ref.name))),
});
