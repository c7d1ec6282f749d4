import { useEffect, useRef, useState } from "preact/hooks";

const namePrefix = "voice-note.";

export const isVoiceNote = (file: File) => file.name.startsWith(namePrefix) && file.type.startsWith("audio/");

/** Records from the microphone, which browsers allow only over HTTPS or on the same machine. Leaving the page ends a recording, and keeps it. */
export function useRecorder(take: (file: File) => void) {
  const [recording, setRecording] = useState(false);
  const recorder = useRef<MediaRecorder>(undefined);
  useEffect(() => () => recorder.current?.stop(), []);
  async function toggle() {
    if (recorder.current) return recorder.current.stop();
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => {
      throw new Error("The microphone cannot be used. Allow it for this page in the browser's settings.");
    });
    const started = new MediaRecorder(stream);
    started.ondataavailable = ({ data }) => {
      const type = data.type.split(";")[0] || "audio/webm";
      take(new File([data], namePrefix + (type === "audio/mp4" ? "m4a" : type.split("/")[1]), { type }));
    };
    started.onstop = () => {
      for (const track of stream.getTracks()) track.stop();
      recorder.current = undefined;
      setRecording(false);
    };
    started.start();
    recorder.current = started;
    setRecording(true);
  }
  return { recording, toggle: navigator.mediaDevices ? toggle : undefined };
}
