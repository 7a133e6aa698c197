#include "app/channels/text/dialects.hpp"

#include <fmt/format.h>

#include "app/channels/text/replaced.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// A zero-width space, which keeps two markers from being read as one.
constexpr std::string_view divider = "\u200b";

std::string escape_html(std::string_view text) {
  return replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

/// An address is left alone: Discord takes it whole, backslashes included.
std::string escape_markdown(std::string_view text, bool keep_addresses) {
  std::string result;
  bool line_start = true;
  bool in_address = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const auto rest = text.substr(at);
    if (keep_addresses && (rest.starts_with("http://") || rest.starts_with("https://"))) in_address = true;
    if (static_cast<unsigned char>(c) <= ' ' || c == '<') in_address = false;
    const bool is_markup =
        std::string_view{"\\*_~`|[]<"}.contains(c) || (line_start && (c == '>' || c == '#' || c == '-'));
    if (is_markup && !in_address) result += '\\';
    result += c;
    if (!in_address && (rest.starts_with("@everyone") || rest.starts_with("@here"))) result += divider;
    line_start = c == '\n' || (line_start && c == ' ');
  }
  return result;
}

/// One more backtick than the longest row of them in `code`.
std::string fence_for(std::string_view code, std::size_t least) {
  std::size_t row = 0;
  for (const char c : code) least = std::max(least, (row = c == '`' ? row + 1 : 0) + 1);
  return std::string(least, '`');
}

/// Discord knows no fence of more than three backticks, so rows of them are divided.
std::string divide_backticks(std::string_view code) {
  const auto divided = fmt::format("`{}`", divider);
  return replaced(replaced(code, "``", divided), "``", divided);
}

std::string wrapped(std::string text, const text_style& style, std::string_view bold, std::string_view italic,
                    std::string_view struck) {
  if (style.italic) text = fmt::format("{0}{1}{0}", italic, text);
  if (style.bold) text = fmt::format("{0}{1}{0}", bold, text);
  if (style.struck) text = fmt::format("{0}{1}{0}", struck, text);
  return text;
}

std::string telegram_span(std::string_view words, const text_style& style) {
  auto text = escape_html(words);
  if (style.frame == text_frame::code_block)
    return style.language.empty()
               ? fmt::format("<pre>{}</pre>", text)
               : fmt::format("<pre><code class=\"language-{}\">{}</code></pre>", style.language, text);
  if (style.code) text = "<code>" + text + "</code>";
  if (style.italic) text = "<i>" + text + "</i>";
  if (style.bold) text = "<b>" + text + "</b>";
  if (style.struck) text = "<s>" + text + "</s>";
  return style.link.empty() ? text : fmt::format("<a href=\"{}\">{}</a>", escape_html(style.link), text);
}

std::string markdown_span(std::string_view words, const text_style& style) {
  if (style.frame == text_frame::code_block)
    return fmt::format("{0}{1}\n{2}\n{0}", fence_for(words, 3), style.language, words);
  if (style.code) {
    const auto fence = fence_for(words, 1);
    return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", words);
  }
  const bool bare = style.link.empty() || style.link == words;
  auto text = escape_markdown(words, bare);
  return wrapped(bare ? std::move(text) : fmt::format("[{}]({})", text, style.link), style, "**", "*", "~~");
}

std::string slack_span(std::string_view words, const text_style& style) {
  auto text = escape_html(words);
  if (style.frame == text_frame::code_block) return fmt::format("```\n{}\n```", divide_backticks(text));
  if (style.code) return '`' + text + '`';
  if (!style.link.empty()) text = fmt::format("<{}|{}>", escape_html(style.link), text);
  return wrapped(std::move(text), style, "*", "_", "~");
}

std::string span_in(text_dialect dialect, std::string_view words, const text_style& style) {
  switch (dialect) {
    case text_dialect::telegram_html:
      return telegram_span(words, style);
    case text_dialect::discord_markdown:
      if (style.code || style.frame == text_frame::code_block)
        return markdown_span(divide_backticks(words), style);
      return markdown_span(words, style);
    case text_dialect::markdown:
      return markdown_span(words, style);
    case text_dialect::slack_blocks:
      return slack_span(words, style);
    case text_dialect::plain:
      return style.link.empty() || style.link == words ? std::string{words}
                                                       : fmt::format("{} ({})", words, style.link);
  }
  std::abort();
}

void append_part(std::string& message, text_dialect dialect, const styled_text& part) {
  const bool is_code = part.style.code || part.style.frame == text_frame::code_block;
  // A marker only counts next to a word, so white space stays outside.
  const auto words = is_code ? part.text : trim(part.text);
  if (trim(words).empty()) {
    message += part.text;
    return;
  }
  const auto before = static_cast<std::size_t>(words.data() - part.text.data());
  message += part.text.substr(0, before);
  const auto span = span_in(dialect, words, part.style);
  const bool has_markers = dialect != text_dialect::telegram_html && dialect != text_dialect::plain;
  if (has_markers && message.ends_with(span.front()) && std::string_view{"*_~`"}.contains(span.front()))
    message += divider;
  message.append(span).append(part.text.substr(before + words.size()));
}

/// Calls `take` for each row of parts that share a frame.
template <class Take>
void for_each_frame(std::span<const styled_text> parts, Take take) {
  while (!parts.empty()) {
    const auto frame = parts.front().style.frame;
    const auto end = std::ranges::find_if(parts, [&](const auto& part) { return part.style.frame != frame; });
    take(frame, std::span{parts.begin(), end});
    parts = {end, parts.end()};
  }
}

json::object slack_element(std::string_view text, const text_style& style) {
  json::object element{{"type", style.link.empty() ? "text" : "link"}, {"text", text}};
  if (!style.link.empty()) element["url"] = style.link;
  json::object marks;
  if (style.bold) marks["bold"] = true;
  if (style.italic) marks["italic"] = true;
  if (style.struck) marks["strike"] = true;
  if (style.code) marks["code"] = true;
  if (!marks.empty()) element["style"] = std::move(marks);
  return element;
}

/// In a block, an address is a link only if it is given as one.
void add_slack_elements(json::array& elements, std::string_view text, const text_style& style) {
  const bool may_link = style.link.empty() && !style.code && style.frame != text_frame::code_block;
  for (std::size_t at = 0; may_link && (at = text.find("http", at)) != std::string_view::npos;) {
    auto address = text.substr(at, text.find_first_of(" \t\n<>\"", at) - at);
    address = address.substr(0, address.find_last_not_of(".,;:!?)'") + 1);
    if (!address.starts_with("http://") && !address.starts_with("https://")) {
      at += address.size();
      continue;
    }
    if (at > 0) elements.push_back(slack_element(text.substr(0, at), style));
    auto linked = style;
    linked.link = address;
    elements.push_back(slack_element(address, linked));
    text.remove_prefix(std::exchange(at, 0) + address.size());
  }
  if (!text.empty()) elements.push_back(slack_element(text, style));
}

} // namespace

std::string write_dialect(text_dialect dialect, std::span<const styled_text> parts) {
  std::string message;
  for_each_frame(parts, [&](text_frame frame, std::span<const styled_text> framed) {
    std::string text;
    for (const auto& part : framed) append_part(text, dialect, part);
    if (frame != text_frame::quote)
      message += text;
    else if (dialect == text_dialect::telegram_html)
      message += "<blockquote>" + text + "</blockquote>";
    else
      message += "> " + replaced(text, "\n", "\n> ");
  });
  return message;
}

json::object slack_rich_text(std::span<const styled_text> parts) {
  json::array sections;
  for_each_frame(parts, [&](text_frame frame, std::span<const styled_text> framed) {
    json::array elements;
    for (const auto& part : framed) {
      auto text = part.text;
      // A quote or a code block begins on a line of its own by itself.
      const bool after_frame = !sections.empty() && &part == &framed.front();
      if (frame == text_frame::none && after_frame && text.starts_with('\n')) text.remove_prefix(1);
      add_slack_elements(elements, text, part.style);
    }
    if (elements.empty()) return;
    const auto* type = frame == text_frame::none    ? "rich_text_section"
                       : frame == text_frame::quote ? "rich_text_quote"
                                                    : "rich_text_preformatted";
    sections.push_back(json::object{{"type", type}, {"elements", std::move(elements)}});
  });
  return {{"type", "rich_text"}, {"elements", std::move(sections)}};
}

} // namespace holdfast
