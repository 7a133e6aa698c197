#include "app/programs/page_text/html_text.hpp"

#include <algorithm>
#include <stdexcept>

#include "app/programs/page_text/html_document.hpp"

namespace holdfast::page_text {

namespace {

constexpr std::size_t max_rendered_bytes = 8UL << 20;
constexpr std::string_view html_whitespace = " \t\r\n\f";

bool has_tag(const GumboElement& element, std::initializer_list<GumboTag> tags) {
  return std::ranges::contains(tags, element.tag);
}

/// Zero unless `element` is a heading.
std::size_t get_heading_level(const GumboElement& element) {
  return element.tag >= GUMBO_TAG_H1 && element.tag <= GUMBO_TAG_H6 ? element.tag - GUMBO_TAG_H1 + 1 : 0;
}

/// The number of newlines before and after `element`.
std::size_t get_newline_count(const GumboElement& element) {
  if (get_heading_level(element) > 0 ||
      has_tag(element, {GUMBO_TAG_P, GUMBO_TAG_TITLE, GUMBO_TAG_TABLE, GUMBO_TAG_BLOCKQUOTE,
                        GUMBO_TAG_SECTION, GUMBO_TAG_ARTICLE}))
    return 2;
  return has_tag(element, {GUMBO_TAG_BR,      GUMBO_TAG_DIV,     GUMBO_TAG_LI,     GUMBO_TAG_TR,
                           GUMBO_TAG_UL,      GUMBO_TAG_OL,      GUMBO_TAG_DT,     GUMBO_TAG_DD,
                           GUMBO_TAG_HR,      GUMBO_TAG_PRE,     GUMBO_TAG_NAV,    GUMBO_TAG_HEADER,
                           GUMBO_TAG_FOOTER,  GUMBO_TAG_MAIN,    GUMBO_TAG_ASIDE,  GUMBO_TAG_FORM,
                           GUMBO_TAG_ADDRESS, GUMBO_TAG_CAPTION, GUMBO_TAG_FIGURE, GUMBO_TAG_FIGCAPTION,
                           GUMBO_TAG_DETAILS, GUMBO_TAG_SUMMARY, GUMBO_TAG_OPTION})
             ? 1
             : 0;
}

class text_renderer {
 public:
  explicit text_renderer(text_style style) : is_markdown_(style == text_style::markdown) {}

  bool enter_node(const GumboNode& node) {
    if (text_.size() > max_rendered_bytes) throw std::runtime_error{"the text of the page exceeds 8 MiB"};
    if (node.type == GUMBO_NODE_TEXT || node.type == GUMBO_NODE_WHITESPACE || node.type == GUMBO_NODE_CDATA)
      append_text(node.v.text.text);
    if (node.type != GUMBO_NODE_ELEMENT) return false;
    const auto& element = node.v.element;
    if (has_tag(element, {GUMBO_TAG_SCRIPT, GUMBO_TAG_STYLE, GUMBO_TAG_SVG, GUMBO_TAG_IFRAME,
                          GUMBO_TAG_NOEMBED, GUMBO_TAG_NOFRAMES}))
      return false;
    ensure_newlines(get_newline_count(element));
    if (element.tag == GUMBO_TAG_LI) text_ += "- ";
    if (element.tag == GUMBO_TAG_PRE && preformatted_depth_++ == 0 && is_markdown_) text_ += "```\n";
    if (const auto level = get_heading_level(element); level > 0 && is_markdown_)
      text_.append(level, '#') += ' ';
    if (!get_link_target(element).empty()) text_ += '[';
    return true;
  }

  void leave_element(const GumboElement& element) {
    if (const auto target = get_link_target(element); !target.empty()) {
      if (text_.ends_with('['))
        text_.pop_back();
      else
        text_.append("](").append(target) += ')';
    }
    if (has_tag(element, {GUMBO_TAG_TD, GUMBO_TAG_TH})) append_text(" | ");
    ensure_newlines(get_newline_count(element));
    if (element.tag == GUMBO_TAG_PRE && --preformatted_depth_ == 0 && is_markdown_) text_ += "```\n";
  }

  std::string get_text() const {
    const auto start = std::min(text_.find_first_not_of(html_whitespace), text_.size());
    return text_.substr(start, text_.find_last_not_of(html_whitespace) + 1 - start);
  }

 private:
  /// Empty unless `element` is rendered as a link.
  std::string_view get_link_target(const GumboElement& element) const {
    if (element.tag != GUMBO_TAG_A || !is_markdown_) return {};
    const auto target = get_attribute(element, "href");
    return target.starts_with('#') || target.starts_with("javascript:") ? "" : target;
  }

  void ensure_newlines(std::size_t count) {
    if (count == 0) return;
    while (text_.ends_with(' ')) text_.pop_back();
    while (!text_.ends_with(std::string(count, '\n'))) text_ += '\n';
  }

  void append_text(std::string_view text) {
    constexpr std::string_view no_break_space = "\u00A0";
    while (!text.empty()) {
      const bool is_no_break_space = text.starts_with(no_break_space);
      const char byte = is_no_break_space ? ' ' : text.front();
      text.remove_prefix(is_no_break_space ? no_break_space.size() : 1);
      if (preformatted_depth_ > 0 || !html_whitespace.contains(byte))
        text_ += byte;
      else if (!text_.ends_with(' ') && !text_.ends_with('\n'))
        text_ += ' ';
    }
  }

  bool is_markdown_;
  int preformatted_depth_{};
  std::string text_;
};

} // namespace

std::string render_html(std::string_view html, text_style style) {
  text_renderer renderer{style};
  traverse_tree(parse_html(html), std::bind_front(&text_renderer::enter_node, &renderer),
                std::bind_front(&text_renderer::leave_element, &renderer));
  return renderer.get_text();
}

} // namespace holdfast::page_text
