import { cpSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const outdir = "../internal/gateway/dashboard/built";
const notices = ["preact", "marked"].map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);

await build({
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/style/index.css", out: "app" },
  ],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  footer: { js: `/*! This file includes:\n\n${notices.join("\n").replaceAll("*/", "* /")}*/` },
});
cpSync("static", outdir, { recursive: true });
