// @ts-check

/** @param {import("./chela").Api} api */
export default function register(api) {
  api.registerTool({
    name: "greet",
    description: "Greet someone by name.",
    parameters: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
    readOnly: true,
    run: ({ name }) => `Hello, ${name}.`,
  });
}
