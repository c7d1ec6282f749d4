// Joins two edits of one text, line by line.

/** Lines from start up to end of the original, and what took their place. */
type Hunk = { start: number; end: number; lines: string[] };

/** Beyond this many comparisons, all between the first and the last difference counts as one change. */
const mostCells = 4_000_000;

function hunksOf(base: string[], edited: string[]): Hunk[] {
  let [head, tail] = [0, 0];
  const shorter = Math.min(base.length, edited.length);
  while (head < shorter && base[head] === edited[head]) head++;
  while (head + tail < shorter && base.at(-1 - tail) === edited.at(-1 - tail)) tail++;
  const [a, b] = [base.slice(head, base.length - tail), edited.slice(head, edited.length - tail)];
  if (a.length * b.length > mostCells) return [{ start: head, end: head + a.length, lines: b }];
  // The table has the length of the longest common subsequence of a from i and b from j.
  const table = new Uint16Array((a.length + 1) * (b.length + 1));
  const common = (i: number, j: number) => table[i * (b.length + 1) + j] ?? 0;
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      table[i * (b.length + 1) + j] = a[i] === b[j] ? common(i + 1, j + 1) + 1 : Math.max(common(i + 1, j), common(i, j + 1));
    }
  }
  const hunks: Hunk[] = [];
  for (let i = 0, j = 0; i < a.length || j < b.length; i++, j++) {
    const [start, from] = [i, j];
    while ((i < a.length || j < b.length) && a[i] !== b[j]) {
      if (j === b.length || (i < a.length && common(i + 1, j) >= common(i, j + 1))) i++;
      else j++;
    }
    if (i > start || j > from) hunks.push({ start: head + start, end: head + i, lines: b.slice(from, j) });
  }
  return hunks;
}

export const marks = { theirs: "<<<<<<< Saved meanwhile", between: "======= Yours", end: ">>>>>>>" };

/** Returns base with both edits. Where they changed the same lines, both versions stand between marks. */
export function merge(base: string, mine: string, theirs: string) {
  const lines = base.split("\n");
  const sides = [theirs, mine].map((text) => hunksOf(lines, text.split("\n")));
  const all = sides.flat().sort((x, y) => x.start - y.start || x.end - y.end);
  const parts: string[][] = [];
  let [done, conflicts] = [0, 0];
  for (let first = all.shift(); first; first = all.shift()) {
    const [group, start] = [[first], first.start];
    let end = first.end;
    for (let next = all[0]; next && (next.start < end || (next.start === start && next.end === end)); next = all[0]) {
      group.push(next);
      end = Math.max(end, next.end);
      all.shift();
    }
    const [saved, yours] = sides.map((side) => {
      const own = side.filter((hunk) => group.includes(hunk));
      const text = own.flatMap((hunk, i) => [...lines.slice(own[i - 1]?.end ?? start, hunk.start), ...hunk.lines]);
      return own.length ? text.concat(lines.slice(own.at(-1)?.end, end)) : undefined;
    });
    parts.push(lines.slice(done, start));
    done = end;
    if (!saved || !yours || JSON.stringify(saved) === JSON.stringify(yours)) parts.push(saved ?? yours ?? []);
    else if (start === end || !base) parts.push(saved, yours);
    else {
      parts.push([marks.theirs], saved, [marks.between], yours, [marks.end]);
      conflicts++;
    }
  }
  return { text: [...parts, lines.slice(done)].flat().join("\n"), conflicts };
}
