// A channel with every ability, for the service of testkit/fakechat.
/** @param {import("../../starter/chela.js").Api} api */
export default function register(api) {
  /** @param {string} Do @param {object} fields @param {AbortSignal} [signal] */
  async function ask(Do, fields, signal) {
    const response = await fetch(String(api.pluginConfig.url), { method: "POST", body: JSON.stringify({ ...fields, Do }), signal });
    const answer = await response.json();
    if (answer.PauseMs) throw Object.assign(new Error("too many requests"), { retryAfterMs: answer.PauseMs });
    if (answer.Gone) throw Object.assign(new Error("there is no such message"), { permanent: true });
    return answer;
  }

  api.registerChannel({
    id: "relay",
    showsButtons: true,
    editPauseMs: 1000,
    async listen({ receive, signal }) {
      for (;;) {
        const m = await ask("next", {}, signal);
        await receive({
          id: m.ID,
          handle: m.ID,
          user: "1",
          group: m.Group ? m.Chat : undefined,
          thread: m.Thread,
          mentioned: m.Mention,
          bot: m.Bot,
          edited: m.Edited,
          text: m.Text,
          quote: m.Quoted ? { user: "1", text: m.Quoted } : undefined,
          attachments: m.Name ? [{ name: m.Name, mime: m.MIME, ...(m.VoiceMs ? { voice: true, data: Buffer.from(m.Data, "base64") } : { ref: m.ID }) }] : [],
        });
        await ask("ack", { ID: m.ID });
      }
    },
    send: async (message) => Number((await ask("send", message)).ID),
    sendFile: (file) => ask("send", { ...file, data: Buffer.from(file.data).toString("base64") }),
    fetchFile: async (file) => Buffer.from((await ask("fetch", { ID: file.ref })).Data, "base64"),
    showTyping: (place) => ask("typing", place),
    editMessage: (message) => ask("edit", { ...message, ID: message.handle }),
    deleteMessage: ({ handle }) => ask("delete", { ID: handle }),
    setReaction: ({ handle, emoji, remove }) => ask("react", { ID: handle, Text: remove ? "" : emoji }),
  });
}
