import { isVoiceNote } from "./recorder";

/** The gateway takes 25 MB in one frame, in which files grow by a third. */
const maxBytes = 18 << 20;
const maxFiles = 20;

/** Says why a file cannot go in a message with some others, if it cannot. */
export function whyNot(file: File, others: File[]) {
  if (file.size === 0) return "it is empty.";
  if (others.length >= maxFiles) return `a message takes ${maxFiles} files. Send it in the next.`;
  const tooLarge = others.reduce((sum, other) => sum + other.size, file.size) > maxBytes;
  return tooLarge ? "a message takes 18 MB of files. Send it by itself, or through a chat app." : "";
}

/** The content is a data URL, so that the gateway gets the file's own bytes. */
export const encodeFile = (file: File) =>
  new Promise<{ name: string; content: string; voice: boolean }>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: String(reader.result), voice: isVoiceNote(file) });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Remove it, and attach it again.`));
    reader.readAsDataURL(file);
  });
