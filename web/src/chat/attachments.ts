import { isVoiceNote } from "./recorder";

/** The gateway takes 25 MB in one frame, in which files grow by a third. */
const maxBytes = 18 << 20;
const maxFiles = 20;

/** Says why some files cannot go in one message. */
export function checkFiles(files: File[]) {
  const empty = files.find((file) => file.size === 0);
  if (empty) throw new Error(`${empty.name} is empty.`);
  if (files.length > maxFiles) throw new Error(`A message takes ${maxFiles} files. Send the others in the next.`);
  if (files.reduce((sum, file) => sum + file.size, 0) > maxBytes) {
    throw new Error("A message takes 18 MB of files. Send fewer at a time, or a larger one through a chat app.");
  }
}

/** The content is a data URL, so that the gateway gets the file's own bytes. */
export const encodeFile = (file: File) =>
  new Promise<{ name: string; content: string; voice: boolean }>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: String(reader.result), voice: isVoiceNote(file) });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Remove it, and attach it again.`));
    reader.readAsDataURL(file);
  });
