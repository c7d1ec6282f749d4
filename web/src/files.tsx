// Files in the signed-in person's own folder, which come over the connection and never by an address.
import { useEffect, useState } from "preact/hooks";
import { call } from "./gateway";
import { messageOf } from "./hooks";
import { Action } from "./ui";

export type FileRef = { agentId: string; name: string; path: string };

/** A browser is told only the types that run no script. Any other file can only be saved. */
const harmless = /^(image\/(png|jpeg|gif|webp|bmp)|audio\/\w+|video\/(mp4|webm)|application\/(pdf|ogg)|text\/plain)(;|$)/;
const pictures = /\.(png|jpe?g|gif|webp|bmp)$/i;
const sounds = /\.(ogg|oga|opus|mp3|m4a|wav|webm|flac|aac)$/i;
const documents = /\.(pdf|txt|md|csv|json|log|mp4)$/i;
/** How long a browser gets to take a file that is being saved or opened. */
const handoverMs = 60_000;

async function addressOf({ agentId, path }: FileRef) {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  let type = "";
  for (let offset = 0, size = 1; offset < size; ) {
    const piece = await call("files.read", { agentId, path, offset });
    const bytes = Uint8Array.from(atob(piece.data), (byte) => byte.charCodeAt(0));
    if (!bytes.length && offset < piece.size) throw new Error("The file has changed. Try again.");
    parts.push(bytes);
    [offset, size, type] = [offset + bytes.length, piece.size, type || (piece.mimeType ?? "")];
  }
  return URL.createObjectURL(new Blob(parts, { type: harmless.test(type) ? type : "application/octet-stream" }));
}

async function handOver(file: FileRef, save: boolean) {
  // A tab can be opened only at the moment of the press.
  const tab = save ? null : open();
  try {
    const href = await addressOf(file);
    setTimeout(() => URL.revokeObjectURL(href), handoverMs);
    if (tab) tab.location.href = href;
    else Object.assign(document.createElement("a"), { href, download: file.name }).click();
  } catch (error) {
    tab?.close();
    throw error;
  }
}

export const isPicture = (name: string) => pictures.test(name);

export const FileActions = ({ file }: { file: FileRef }) => (
  <>
    {[pictures, sounds, documents].some((kind) => kind.test(file.name)) && (
      <Action icon="open" run={() => handOver(file, false)}>{`Open ${file.name}`}</Action>
    )}
    <Action icon="download" run={() => handOver(file, true)}>{`Download ${file.name}`}</Action>
  </>
);

/** Shows a picture, or a player for a recording. Other files have no preview. */
export function Preview({ file }: { file: FileRef }) {
  const [state, setState] = useState<{ address?: string; error?: string }>({});
  const shown = pictures.test(file.name) || sounds.test(file.name);
  useEffect(() => {
    if (!shown) return;
    const loading = addressOf(file).then(
      (address) => ({ address, error: undefined }),
      (error) => ({ address: undefined, error: messageOf(error) }),
    );
    loading.then(setState);
    return () => void loading.then(({ address }) => address && URL.revokeObjectURL(address));
  }, [file.path]);
  if (!state.address) return state.error ? <small class="dim">{state.error}</small> : null;
  if (pictures.test(file.name)) return <img src={state.address} alt={file.name} />;
  // biome-ignore lint/a11y/useMediaCaption: its words are in the note beside it
  return <audio controls src={state.address} aria-label={file.name} />;
}
