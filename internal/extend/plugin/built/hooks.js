import { describe } from "./peer.js";
import { current } from "./plugin.js";
const joined = ["prependContext", "prependSystemContext", "appendSystemContext"];
const passedOn = ["params", "content", "message"];
export async function fire(plugins, { names, event, context, guard }) {
    const handlers = plugins.flatMap((plugin) => plugin.hooks.filter((h) => names.includes(h.name)).map((hook) => ({ plugin, hook })));
    const merged = {};
    for (const { plugin, hook } of handlers.sort((a, b) => b.hook.priority - a.hook.priority)) {
        try {
            const result = await current.run(context, () => hook.handler(structuredClone(event), context));
            for (const [key, given] of Object.entries(result instanceof Object ? result : {})) {
                if (given === undefined || given === null || given === false)
                    continue;
                const value = key === "params" ? { ...event.params, ...given } : given;
                merged[key] = joined.includes(key) && merged[key] ? `${merged[key]}\n\n${value}` : value;
                if (passedOn.includes(key))
                    event[key] = value;
            }
        }
        catch (error) {
            if (guard)
                throw new Error(`the ${hook.name} hook of ${plugin.spec.id} failed: ${describe(error)}`);
            plugin.logger.error(`its ${hook.name} hook failed: ${describe(error)}`);
        }
        if (merged.block || merged.cancel || merged.status === "error")
            break;
    }
    return merged;
}
