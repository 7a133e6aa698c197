#include "app/channels/text/render.hpp"

#include <algorithm>

#include "app/channels/text/dialects.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Telegram drops the styles of a message beyond this many.
constexpr std::ptrdiff_t max_styled_parts = 100;
constexpr std::size_t max_bytes_per_unit = 3;
constexpr std::size_t max_cluster_bytes = 64;

bool is_flag_letter(std::string_view at) {
  return at >= "\U0001F1E6" && at < "\U0001F200";
}

/// Whether a cut at `at` would part an accent, a skin tone, a joiner or half of a flag from what it belongs
/// to.
bool splits_cluster(std::string_view text, std::size_t at) {
  auto before = text.substr(0, at);
  const auto after = text.substr(at, 4);
  // UTF-8 sorts as its characters do.
  const auto within = [&](std::string_view first, std::string_view end) {
    return after >= first && after < end;
  };
  if (before.ends_with("\u200d") || within("\u200d", "\u200e") || within("\u0300", "\u0370") ||
      within("\u20d0", "\u2100") || within("\ufe00", "\ufe10") || within("\U0001F3FB", "\U0001F400") ||
      within("\U000E0020", "\U000E0080"))
    return true;
  if (!is_flag_letter(after)) return false;
  bool odd = false;
  for (; before.size() >= 4 && is_flag_letter(before.substr(before.size() - 4)); before.remove_suffix(4))
    odd = !odd;
  return odd;
}

class splitter {
 public:
  splitter(const chat_document& document, text_dialect dialect, std::size_t max_length)
      : document_(document), text_(document.text()), dialect_(dialect), max_length_(max_length) {}

  std::vector<std::string> messages() const {
    std::vector<std::string> bodies;
    for (std::size_t from = 0; (from = text_.find_first_not_of('\n', from)) != std::string_view::npos;) {
      const auto to = next_cut(from);
      if (!trim(text_.substr(from, to - from)).empty()) bodies.push_back(body(from, to));
      from = to;
    }
    return bodies;
  }

 private:
  std::vector<styled_text> parts(std::size_t from, std::size_t to) const {
    while (to > from && text_[to - 1] == '\n') --to;
    return document_.slice(from, to);
  }

  std::string body(std::size_t from, std::size_t to) const {
    const auto slice = parts(from, to);
    auto text = write_dialect(dialect_, slice);
    if (dialect_ != text_dialect::slack_blocks) return text;
    json::array blocks;
    blocks.push_back(slack_rich_text(slice));
    return json::serialize(json::object{{"text", text}, {"blocks", std::move(blocks)}});
  }

  bool fits(std::size_t from, std::size_t to) const {
    const auto slice = parts(from, to);
    const auto is_styled = [](const styled_text& part) { return part.style != text_style{}; };
    if (dialect_ == text_dialect::telegram_html && std::ranges::count_if(slice, is_styled) > max_styled_parts)
      return false;
    return chat_length(write_dialect(dialect_, slice)) <= max_length_;
  }

  std::size_t character_start(std::size_t at) const { return first_bytes(text_, at).size(); }

  /// The furthest end that fits, and at least one character.
  std::size_t furthest(std::size_t from) const {
    auto too_far = character_start(from + (max_length_ * max_bytes_per_unit));
    if (fits(from, too_far)) return too_far;
    auto good = from + 1;
    while (character_start(good) != good) ++good;
    while (too_far > good + 1) {
      const auto middle = good + ((too_far - good) / 2);
      const auto end = character_start(middle);
      (end <= good || fits(from, end) ? good : too_far) = middle;
    }
    return character_start(good);
  }

  /// Where the code block that `end` would cut begins, if it fits a message of its own.
  std::optional<std::size_t> start_of_cut_block(std::size_t from, std::size_t end) const {
    const auto slice = document_.slice(from, end);
    const auto start = end - slice.back().text.size();
    if (slice.back().style.frame != text_frame::code_block || start == from) return std::nullopt;
    const auto reach = std::min(text_.size(), start + (max_length_ * max_bytes_per_unit));
    const auto block_end = start + document_.slice(start, reach).front().text.size();
    return fits(start, block_end) && block_end > end ? std::optional{start} : std::nullopt;
  }

  /// Whether a cut at `at` is inside a code block that lies wholly between `from` and `end`.
  bool cuts_whole_block(std::size_t from, std::size_t at, std::size_t end) const {
    const auto after = document_.slice(at, std::min(text_.size(), end + 1));
    return after.front().style.frame == text_frame::code_block && after.size() > 1 &&
           &document_.slice(from, at).back().style == &after.front().style;
  }

  std::size_t next_cut(std::size_t from) const {
    const auto end = furthest(from);
    if (end == text_.size()) return end;
    if (const auto start = start_of_cut_block(from, end); start && fits(from, *start)) return *start;
    if (text_[end] == '\n') return end;
    const auto window = text_.substr(from, end - from);
    for (const std::string_view boundary : {"\n\n", "\n", " "}) {
      const auto found = window.rfind(boundary);
      if (found == std::string_view::npos || found < window.size() / 2) continue;
      const auto cut = from + found + boundary.size();
      if (!cuts_whole_block(from, cut, end) && fits(from, cut)) return cut;
    }
    for (auto cut = end; cut > from && end - cut < max_cluster_bytes; cut = character_start(cut - 1))
      if (!splits_cluster(text_.substr(from), cut - from) && fits(from, cut)) return cut;
    return end;
  }

  const chat_document& document_;
  std::string_view text_;
  text_dialect dialect_;
  std::size_t max_length_;
};

} // namespace

std::vector<std::string> render_messages(std::string_view markdown, text_dialect dialect,
                                         std::size_t max_length) {
  if (trim(markdown).empty()) return {};
  if (dialect == text_dialect::markdown && chat_length(markdown) <= max_length)
    return {std::string{markdown}};
  auto document = chat_document::from_markdown(markdown, max_length / 2);
  // Some text, such as "[a]: b", is all markup and no content.
  if (trim(document.text()).empty()) document.append(trim(markdown), {});
  return splitter{document, dialect, max_length}.messages();
}

} // namespace holdfast
