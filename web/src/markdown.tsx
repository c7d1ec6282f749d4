// Markdown becomes elements, never HTML: markup in it stays text, and images are links.
import { Lexer, type MarkedToken, type Token } from "marked";
import { type ComponentChildren as Children, h } from "preact";
import { useMemo } from "preact/hooks";
import { Action } from "./ui";

/** Longer text is shown as it is, since parsing it could stall the page. */
const longest = 100_000;
const entities: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", nbsp: "\u00a0" };
const syntax =
  /((?<![^\s])(?:\/\/|# ).*)|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|\b(\d[\d.]*)\b|\b(async|await|break|case|class|const|def|do|done|else|export|false|fi|fn|for|from|func|function|if|import|in|let|new|nil|null|package|return|struct|then|true|type|var|while)\b/g;

function coloured(code: string) {
  const parts: Children[] = [];
  let end = 0;
  for (const match of code.matchAll(syntax)) {
    const kind = match[1] ? "comment" : match[2] ? "string" : match[3] ? "number" : "keyword";
    parts.push(code.slice(end, match.index), <span class={kind}>{match[0]}</span>);
    end = match.index + match[0].length;
  }
  return [...parts, code.slice(end)];
}

const Code = ({ text, language }: { text: string; language?: string }) => (
  <div class="code">
    <div class="bar">
      <span>{language}</span>
      {navigator.clipboard && <Action run={() => navigator.clipboard.writeText(text).then(() => "Copied.")}>Copy</Action>}
    </div>
    <pre>{language && !/^(text|txt|md|markdown)$/.test(language) ? coloured(text) : text}</pre>
  </div>
);

function link(href: string, label: Children) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return label;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

const all = (tokens: Token[] = []): Children[] => tokens.map((token) => one(token as MarkedToken));

function one(token: MarkedToken): Children {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "br":
    case "hr":
      return h(token.type, null);
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return h(token.type, null, all(token.tokens));
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(token.depth < 3 ? "h2" : "h3", null, all(token.tokens));
    case "code":
      return <Code text={token.text} language={token.lang} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(token.href, all(token.tokens));
    case "image":
      return link(token.href, token.text || token.href);
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "list":
      return token.ordered ? <ol start={token.start || 1}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "table":
      return (
        <table>
          <thead>
            <tr>{token.header.map((cell) => h("th", { class: cell.align ?? "" }, all(cell.tokens)))}</tr>
          </thead>
          <tbody>
            {token.rows.map((row) => h("tr", null, ...row.map((cell) => h("td", { class: cell.align ?? "" }, all(cell.tokens)))))}
          </tbody>
        </table>
      );
    case "text":
      return token.tokens
        ? all(token.tokens)
        : token.text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name: string) => entities[name] ?? "");
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function parse(text: string) {
  try {
    if (text.length <= longest) return all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    // It nests too deeply.
  }
  return <p class="plain">{text}</p>;
}

export const Markdown = ({ text }: { text: string }) => useMemo(() => <div class="markdown">{parse(text)}</div>, [text]);
