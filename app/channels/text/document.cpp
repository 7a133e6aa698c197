#include "app/channels/text/document.hpp"

#include <md4c-html.h>
#include <md4c.h>

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_language_bytes = 20;
constexpr std::size_t max_indent = 8;
constexpr std::size_t max_column_padding = 40;

/// md4c offers its table of entities only through its HTML writer, which leaves these four encoded.
std::string entity_text(std::string_view entity) {
  std::string html;
  md_html(
      entity.data(), entity.size(),
      [](const char* bytes, MD_SIZE size, void* into) {
        static_cast<std::string*>(into)->append(bytes, size);
      },
      &html, 0, 0);
  const auto text = html.substr(std::size("<p>") - 1, html.size() - (std::size("<p></p>\n") - 1));
  static const std::map<std::string, std::string> encoded{
      {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}};
  if (const auto found = encoded.find(text); found != encoded.end()) return found->second;
  return text.starts_with("&amp;") ? std::string{entity} : valid_utf8(text);
}

std::string attribute_text(const MD_ATTRIBUTE& attribute) {
  std::string text;
  for (std::size_t index = 0; attribute.size > 0 && attribute.substr_offsets[index] < attribute.size;
       ++index) {
    const std::string_view part{attribute.text + attribute.substr_offsets[index],
                                attribute.text + attribute.substr_offsets[index + 1]};
    text += attribute.substr_types[index] == MD_TEXT_ENTITY ? entity_text(part) : std::string{part};
  }
  return text;
}

/// Empty for any other scheme: `tg://user` would be a mention, and so would Slack's `!channel`.
std::string safe_link(std::string_view address, std::size_t max_length) {
  const auto start = lowercase(address.substr(0, 8));
  if (!start.starts_with("http://") && start != "https://" && !start.starts_with("mailto:")) return {};
  std::string link;
  for (const unsigned char byte : address) {
    if (byte <= ' ' || byte >= 0x7f || std::string_view{"<>\"|()\\`"}.contains(static_cast<char>(byte)))
      link += fmt::format("%{:02X}", byte);
    else
      link += static_cast<char>(byte);
  }
  // In HTML, "&" grows to "&amp;".
  return link.size() + (4 * std::ranges::count(link, '&')) <= max_length ? link : std::string{};
}

std::string safe_language(std::string name) {
  const bool plain = std::ranges::all_of(
      name, [](unsigned char c) { return std::isalnum(c) || c == '+' || c == '-' || c == '#' || c == '_'; });
  return plain && name.size() <= max_language_bytes ? std::move(name) : std::string{};
}

std::string aligned(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], std::min(chat_length(row[column]), max_column_padding));
  }
  std::string text;
  for (const auto& row : rows) {
    if (!text.empty()) text += '\n';
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += row[column];
      if (column + 1 == row.size()) break;
      text.append(widths[column] - std::min(widths[column], chat_length(row[column])), ' ').append(" | ");
    }
  }
  return text;
}

class flattener {
 public:
  explicit flattener(std::size_t max_link_length) : max_link_length_(max_link_length) {}

  chat_document document;

  void enter_block(MD_BLOCKTYPE type, const void* detail) {
    switch (type) {
      case MD_BLOCK_QUOTE:
        ++quotes_;
        return begin_block();
      case MD_BLOCK_UL:
      case MD_BLOCK_OL:
        begin_block();
        lists_.emplace_back();
        if (type == MD_BLOCK_OL) lists_.back() = static_cast<const MD_BLOCK_OL_DETAIL*>(detail)->start;
        return;
      case MD_BLOCK_LI:
        return begin_item(*static_cast<const MD_BLOCK_LI_DETAIL*>(detail));
      case MD_BLOCK_H:
        ++bold_;
        return begin_block();
      case MD_BLOCK_HR:
        begin_block();
        return write("———");
      case MD_BLOCK_P:
        return begin_block();
      case MD_BLOCK_CODE:
        code_.emplace();
        return;
      case MD_BLOCK_TR:
        table_.emplace_back();
        return;
      case MD_BLOCK_TH:
      case MD_BLOCK_TD:
        table_.back().emplace_back();
        return;
      default:
        return;
    }
  }

  void leave_block(MD_BLOCKTYPE type, const void* detail) {
    if (type == MD_BLOCK_QUOTE) --quotes_;
    if (type == MD_BLOCK_H) --bold_;
    if (type == MD_BLOCK_UL || type == MD_BLOCK_OL) lists_.pop_back();
    if (type == MD_BLOCK_TABLE) write_code(aligned(std::exchange(table_, {})), {});
    if (type == MD_BLOCK_CODE)
      write_code(*std::exchange(code_, {}),
                 safe_language(attribute_text(static_cast<const MD_BLOCK_CODE_DETAIL*>(detail)->lang)));
    if (type == MD_BLOCK_LI) after_marker_ = false;
    if (type != MD_BLOCK_DOC) begin_block();
  }

  void enter_span(MD_SPANTYPE type, const void* detail) {
    count_span(type, 1);
    if (type != MD_SPAN_A && type != MD_SPAN_IMG) return;
    auto address = attribute_text(type == MD_SPAN_A ? static_cast<const MD_SPAN_A_DETAIL*>(detail)->href
                                                    : static_cast<const MD_SPAN_IMG_DETAIL*>(detail)->src);
    auto link = table_.empty() ? safe_link(address, max_link_length_) : std::string{};
    links_.push_back({std::move(address), std::move(link), {}});
  }

  void leave_span(MD_SPANTYPE type) {
    count_span(type, -1);
    if (type != MD_SPAN_A && type != MD_SPAN_IMG) return;
    const auto [address, link, label] = std::move(links_.back());
    links_.pop_back();
    // An address that cannot be a link is still worth reading.
    if (trim(label).empty())
      write(address);
    else if (link.empty() && !address.empty() && label != address)
      write(" (" + address + ")");
  }

  void add_text(MD_TEXTTYPE type, std::string_view text) {
    if (type == MD_TEXT_NULLCHAR) return;
    if (type == MD_TEXT_BR || type == MD_TEXT_SOFTBR) return write("\n");
    if (type == MD_TEXT_ENTITY) return write(entity_text(text));
    write(text);
  }

 private:
  struct open_link {
    std::string address;
    std::string link;
    std::string label;
  };

  void count_span(MD_SPANTYPE type, int change) {
    if (type == MD_SPAN_STRONG) bold_ += change;
    if (type == MD_SPAN_EM) italic_ += change;
    if (type == MD_SPAN_DEL) struck_ += change;
    if (type == MD_SPAN_CODE) inline_code_ += change;
  }

  void begin_block() {
    if (!after_marker_) line_ends_ = lists_.empty() ? 2 : std::max<std::size_t>(line_ends_, 1);
  }

  void begin_item(const MD_BLOCK_LI_DETAIL& item) {
    begin_block();
    auto& number = lists_.back();
    std::string marker(2 * std::min(lists_.size() - 1, max_indent), ' ');
    if (item.is_task)
      marker += item.task_mark == ' ' ? "☐ " : "☑ ";
    else
      marker += number ? fmt::format("{}. ", (*number)++) : "• ";
    write(marker);
    after_marker_ = true;
  }

  /// The line ends between two blocks belong to a quote only if both blocks do.
  void add(std::string_view text, const text_style& style) {
    const bool in_quote = style.frame == text_frame::quote && last_frame_ == text_frame::quote;
    if (const auto count = std::exchange(line_ends_, 0); count > 0 && !document.text().empty())
      document.append(std::string(count, '\n'), {.frame = in_quote ? text_frame::quote : text_frame::none});
    document.append(text, style);
    last_frame_ = style.frame;
    after_marker_ = false;
  }

  void write(std::string_view text) {
    if (text.empty()) return;
    if (!links_.empty()) links_.back().label += text;
    if (code_) {
      *code_ += text;
    } else if (!table_.empty()) {
      table_.back().back() += text;
    } else {
      const auto link = links_.empty() ? std::string{} : links_.back().link;
      const auto frame = quotes_ > 0 ? text_frame::quote : text_frame::none;
      // Telegram lets code be part of no other style.
      add(text, inline_code_ > 0 && link.empty()
                    ? text_style{.frame = frame, .code = true}
                    : text_style{frame, bold_ > 0, italic_ > 0, struck_ > 0, false, link});
    }
  }

  void write_code(std::string code, std::string language) {
    if (trim(code).empty()) return;
    if (code.ends_with('\n')) code.pop_back();
    after_marker_ = false;
    begin_block();
    add(code, {.frame = text_frame::code_block, .language = std::move(language)});
  }

  std::size_t max_link_length_;
  int quotes_{};
  int bold_{};
  int italic_{};
  int struck_{};
  int inline_code_{};
  /// The next number of each open list, or nothing for bullets.
  std::vector<std::optional<unsigned>> lists_;
  std::vector<open_link> links_;
  std::optional<std::string> code_;
  std::vector<std::vector<std::string>> table_;
  std::size_t line_ends_{};
  bool after_marker_{};
  text_frame last_frame_{};
};

flattener& self(void* pointer) {
  return *static_cast<flattener*>(pointer);
}

} // namespace

chat_document chat_document::from_markdown(std::string_view markdown, std::size_t max_link_length) {
  const MD_PARSER parser{
      .flags = MD_FLAG_NOHTML | MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS,
      .enter_block = [](MD_BLOCKTYPE type, void* detail,
                        void* to) { return self(to).enter_block(type, detail), 0; },
      .leave_block = [](MD_BLOCKTYPE type, void* detail,
                        void* to) { return self(to).leave_block(type, detail), 0; },
      .enter_span = [](MD_SPANTYPE type, void* detail,
                       void* to) { return self(to).enter_span(type, detail), 0; },
      .leave_span = [](MD_SPANTYPE type, void* /*detail*/, void* to) { return self(to).leave_span(type), 0; },
      .text = [](MD_TEXTTYPE type, const char* text, MD_SIZE size,
                 void* to) { return self(to).add_text(type, {text, size}), 0; },
  };
  flattener flat{max_link_length};
  md_parse(markdown.data(), markdown.size(), &parser, &flat);
  return std::move(flat.document);
}

void chat_document::append(std::string_view text, const text_style& style) {
  if (text.empty()) return;
  text_ += text;
  if (stretches_.empty() || stretches_.back().style != style) stretches_.push_back({.style = style});
  stretches_.back().end = text_.size();
}

std::vector<styled_text> chat_document::slice(std::size_t from, std::size_t to) const {
  std::vector<styled_text> parts;
  for (auto next = std::ranges::upper_bound(stretches_, from, {}, &stretch::end); from < to; ++next) {
    const auto end = std::min(next->end, to);
    parts.push_back({std::string_view{text_}.substr(from, end - from), next->style});
    from = end;
  }
  return parts;
}

std::size_t chat_length(std::string_view text) {
  std::size_t units = 0;
  for (const unsigned char byte : text) units += byte >= 0xf0 ? 2 : (byte & 0xc0) == 0x80 ? 0 : 1;
  return units;
}

} // namespace holdfast
