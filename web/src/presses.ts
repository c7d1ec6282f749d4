// The one guard against a press that was not meant: the second half of a double click or a double
// tap, and a key that is held down. What such a press lands on may be another button by then.
import { useEffect, useState } from "preact/hooks";

/** A second tap in the same place within this time is a double tap, which phones do not count themselves. */
const doubleTapMs = 400;
const doubleTapPixels = 24;
/** A label passes its click on to its control, as a second one at the same time. */
const samePressMs = 20;
/** How long a control that has just appeared, and is not to be pressed unread, ignores presses. */
const readingMs = 700;

let last = { time: -Infinity, x: 0, y: 0 };

const onButton = ({ target }: Event) =>
  target instanceof Element && !!target.closest("button, summary, [type=checkbox], label:has([type=checkbox])");

function ignore(event: Event) {
  event.preventDefault();
  event.stopPropagation();
}

export function guardPresses() {
  addEventListener(
    "click",
    (event) => {
      const near = Math.hypot(event.clientX - last.x, event.clientY - last.y) < doubleTapPixels;
      const since = event.timeStamp - last.time;
      const tappedTwice = event.pointerType === "touch" && near && since > samePressMs && since < doubleTapMs;
      if (event.isTrusted) last = { time: event.timeStamp, x: event.clientX, y: event.clientY };
      if ((event.detail > 1 || tappedTwice) && onButton(event)) ignore(event);
    },
    true,
  );
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && onButton(event) && ignore(event), true);
}

/** Is true for a moment after a control has appeared, or what it stands for has changed. */
export function useUnread(what: string) {
  const [read, setRead] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setRead(what), readingMs);
    return () => clearTimeout(timer);
  }, [what]);
  return read !== what;
}
