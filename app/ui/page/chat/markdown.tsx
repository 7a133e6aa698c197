import DOMPurify from "dompurify";
import MarkdownIt from "markdown-it";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

// With `html` off, tags in the source stay text. The sanitiser is a second fence, and the page's policy a third.
const parser = new MarkdownIt({ html: false, linkify: true, breaks: true });
// File names such as main.rs are not addresses.
parser.linkify.set({ fuzzyLink: false });

// An image becomes a link: loading it would tell its host that the answer was read, and whatever its address holds.
parser.renderer.rules.image = (tokens, index) => {
  const address = parser.utils.escapeHtml(String(tokens[index]?.attrGet("src") ?? ""));
  return `<a href="${address}">Image: ${parser.utils.escapeHtml(tokens[index]?.content ?? "") || address}</a>`;
};

// The policy forbids inline styles, which is how columns are aligned by default.
for (const rule of ["th_open", "td_open"]) {
  parser.renderer.rules[rule] = (tokens, index) =>
    `<${tokens[index]?.tag} align="${String(tokens[index]?.attrGet("style") ?? "left").replace("text-align:", "")}">`;
}

function copyButton(text: string): HTMLButtonElement {
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  button.onclick = async () => {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  };
  button.onblur = () => {
    button.textContent = "Copy";
  };
  return button;
}

function rendered(text: string): DocumentFragment {
  const fragment =
    DOMPurify.sanitize(parser.render(text), {
      ALLOWED_TAGS:
        "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul".split(
          " ",
        ),
      ALLOWED_ATTR: ["align", "href", "start", "title"],
      ADD_URI_SAFE_ATTR: ["align", "start"],
      ALLOWED_URI_REGEXP: /^(?:https?|mailto):/i,
      RETURN_DOM_FRAGMENT: true,
    }) ?? new DocumentFragment();
  for (const anchor of fragment.querySelectorAll("a"))
    Object.assign(anchor, { target: "_blank", rel: "noreferrer" });
  if (isSecureContext)
    for (const block of fragment.querySelectorAll("pre")) block.append(copyButton(block.textContent));
  return fragment;
}

export function Markdown({ text }: { text: string }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => element.current?.replaceChildren(rendered(text)), [text]);
  return <div class="markdown" ref={element} />;
}
