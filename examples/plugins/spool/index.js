// Put a message in DIR/in by renaming it to NAME.json: {"user": "1", "text": "hello"}.
import { watch } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** @param {import("../../../internal/plugin/starter/chela.js").Api} api */
export default async function register(api) {
  const dir = String(api.pluginConfig.dir ?? api.runtime.state.resolveStateDir());
  const [inbox, outbox] = [join(dir, "in"), join(dir, "out")];
  await Promise.all([inbox, outbox].map((folder) => mkdir(folder, { recursive: true })));

  api.registerChannel({
    id: "spool",
    async listen({ receive, signal }) {
      let wake = () => {};
      watch(inbox, { signal }, () => wake()).on("close", () => wake());
      while (!signal.aborted) {
        const changed = new Promise((resolve) => {
          wake = () => resolve(null);
        });
        for (const name of (await readdir(inbox)).filter((file) => file.endsWith(".json")).sort()) {
          await receive({ ...JSON.parse(await readFile(join(inbox, name), "utf8")), id: name });
          await rm(join(inbox, name)); // only now that it is durable
        }
        await changed;
      }
    },
    async send(message) {
      const file = join(outbox, `${Date.now()}-${process.hrtime.bigint()}`);
      await writeFile(file, JSON.stringify(message));
      await rename(file, `${file}.json`);
    },
  });
}
