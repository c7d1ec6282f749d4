import { existsSync, readFileSync } from "node:fs";
import module from "node:module";
import { fileURLToPath } from "node:url";
const isTypeScript = (path) => /\.m?ts$/.test(path);
let enabled = false;
export function allowTypeScript(entry) {
    if (!isTypeScript(entry) || enabled)
        return;
    if (!("registerHooks" in module)) {
        throw new Error(`it is TypeScript, which needs Node 22.15 or later, and this is ${process.version}; set plugins.node`);
    }
    enabled = true;
    module.registerHooks({
        resolve(specifier, context, next) {
            if (specifier.startsWith(".") && context.parentURL && isTypeScript(context.parentURL)) {
                const source = new URL(`${specifier.replace(/\.js$/, "")}.ts`, context.parentURL);
                if (existsSync(source))
                    return { url: source.href, shortCircuit: true };
            }
            return next(specifier, context);
        },
        load(url, context, next) {
            if (!url.startsWith("file:") || !isTypeScript(url))
                return next(url, context);
            const source = module.stripTypeScriptTypes(readFileSync(fileURLToPath(url), "utf8"), { mode: "transform", sourceUrl: url });
            return { format: "module", source, shortCircuit: true };
        },
    });
}
