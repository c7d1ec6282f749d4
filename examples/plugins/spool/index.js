// Put a message in DIR/in by renaming it to NAME.json: {"user": "1", "text": "hello"}.
// A file that is no message becomes NAME.json.bad.
import { watch } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";

/** @param {string} file */
async function read(file) {
  const { user, userName, group, thread, mentioned, bot, text } = JSON.parse((await readFile(file, "utf8")).trim());
  if (!user || typeof text !== "string") throw new Error("it needs a user and a text");
  const id = `${basename(file)} ${(await stat(file)).mtimeMs}`; // a name may be used again
  const who = { user: `${user}`, userName: `${userName ?? ""}`, bot: !!bot };
  return { id, ...who, group: `${group ?? ""}`, thread: `${thread ?? ""}`, mentioned: !!mentioned, text };
}

/** @param {import("../../../internal/extend/plugin/starter/chela.js").Api} api */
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
          const file = join(inbox, name);
          const message = await read(file).catch((error) => api.logger.warn(`${name} is set aside: ${error.message}`));
          if (message) await receive(message);
          await (message ? rm(file) : rename(file, `${file}.bad`)); // only now that it is durable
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
