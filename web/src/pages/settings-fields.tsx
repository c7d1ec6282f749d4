// Turns the config's schema into a flat list of settings, and a setting into an input.
import type { Json, Schema } from "../api";
import { isTree, valueAt } from "../config";
import { capital } from "../format";
import { Action } from "../ui";

export type Setting = { path: string[]; schema: Schema; value?: Json };

export const idOf = ({ path }: Setting) => path.join(".");

/** The config's own variables are masked as secrets are. */
export const isSecret = ({ schema, path }: Setting) => !!schema.writeOnly || path[0] === "env";

export const words = (key: string) =>
  capital(key.replace(/([a-z0-9])([A-Z])/g, "$1 $2").toLowerCase()).replace(/\b(api|url|tls|http|mcp|dm|ui|id|mb|cpu|usd)\b/gi, (short) =>
    short.toUpperCase(),
  );

const isScalar = (schema?: Schema | boolean) =>
  typeof schema === "object" && !!schema.type && !schema.writeOnly && !schema.properties && !schema.items && !schema.additionalProperties;

/** Lists what a form can edit. Lists of objects and new entries of maps are left to the file. */
export function settingsOf(schema: Schema, value: Json | undefined, path: string[] = []): Setting[] {
  const { properties, additionalProperties: entry, items } = schema;
  if (properties) return Object.entries(properties).flatMap(([key, child]) => settingsOf(child, valueAt(value, [key]), [...path, key]));
  if (typeof entry === "object")
    return Object.entries(isTree(value) ? value : {}).flatMap(([key, child]) => settingsOf(entry, child, [...path, key]));
  return schema.writeOnly || isScalar(items ?? schema) ? [{ path, schema, value }] : [];
}

/** Returns what was typed as the config wants it. Nothing means the default. */
export function parsed(type: string | undefined, text: string): Json {
  if (text.trim() === "") return null;
  if (type === "boolean") return text === "true";
  if (type === "integer" || type === "number") return Number(text);
  return type === "array"
    ? text
        .split("\n")
        .map((item) => item.trim())
        .filter(Boolean)
    : text.trim();
}

export const textOf = (value?: Json) => (Array.isArray(value) ? value.join("\n") : String(value ?? ""));

type InputProps = { setting: Setting; edit?: string; onEdit(text?: string): void };

/** An emptied field keeps the secret. Only the button asks for its removal, which is an edit without text. */
function SecretInput({ setting, edit, onEdit }: InputProps) {
  const removed = edit === "";
  return (
    <div class="tools">
      <input
        id={idOf(setting)}
        class="spacer"
        type="password"
        autocomplete="new-password"
        placeholder={removed ? "Will be removed" : setting.value ? "Set, and hidden" : "Not set"}
        value={edit ?? ""}
        onInput={({ currentTarget: { value } }) => onEdit(value.trim() ? value : undefined)}
      />
      {!!setting.value && <Action run={() => onEdit(removed ? undefined : "")}>{removed ? "Keep" : "Remove"}</Action>}
    </div>
  );
}

export function Input({ setting, edit, onEdit }: InputProps) {
  const { schema, value } = setting;
  const id = idOf(setting);
  const text = edit ?? textOf(value ?? schema.default);
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }) => onEdit(currentTarget.value);
  if (isSecret(setting)) return <SecretInput setting={setting} edit={edit} onEdit={onEdit} />;
  if (schema.type === "boolean")
    return <input id={id} type="checkbox" checked={text === "true"} onChange={(event) => onEdit(String(event.currentTarget.checked))} />;
  if (schema.type === "array")
    return <textarea id={id} rows={Math.min(6, text.split("\n").length)} placeholder="One on each line" value={text} onInput={onInput} />;
  if (schema.enum) {
    return (
      <select id={id} value={text} onChange={onInput}>
        <option value="">Default</option>
        {schema.enum.filter(Boolean).map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    );
  }
  if (schema.type === "integer" || schema.type === "number")
    return <input id={id} type="number" step="any" placeholder={textOf(schema.default)} value={text} onInput={onInput} />;
  return <input id={id} placeholder={textOf(schema.default)} value={text} onInput={onInput} />;
}
