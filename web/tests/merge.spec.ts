import { expect, test } from "@playwright/test";
import { marks, merge } from "../src/merge";

test("two edits of a note are joined, and both are shown where they cannot be", () => {
  expect(merge("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n")).toEqual({ text: "A\nb\nC\n", conflicts: 0 });
  expect(merge("a\n", "a\nmine\n", "a\ntheirs\n").text).toBe("a\ntheirs\nmine\n");
  expect(merge("a\nb\nc", "a\nc", "a\nc\nd").text).toBe("a\nc\nd");
  expect(merge("", "mine", "theirs").text).toBe("theirs\nmine");
  expect(merge("a\nb\nc", "a\nmine\nc", "a\nc").text).toBe(["a", marks.theirs, marks.between, "mine", marks.end, "c"].join("\n"));
});

test("no merge loses a line that either side has written", () => {
  let seed = 1;
  const below = (n: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % n;
  };
  const edited = (lines: string[], side: string) =>
    lines.flatMap((line, i) => [[line], [line], [], [side + i], [line, side + i], [side + i, line]][below(6)] ?? []);
  for (let round = 0; round < 300; round++) {
    const base = Array.from({ length: 1 + below(8) }, () => `line ${below(5)}`);
    const [mine, theirs] = [edited(base, "mine"), edited(base, "theirs")];
    const lines = merge(base.join("\n"), mine.join("\n"), theirs.join("\n")).text.split("\n");
    expect([...mine, ...theirs].filter((line) => !base.includes(line) && !lines.includes(line))).toEqual([]);
    expect(merge(base.join("\n"), mine.join("\n"), base.join("\n")).text).toBe(mine.join("\n"));
  }
});
