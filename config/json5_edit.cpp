#include "config/json5_edit.hpp"

namespace holdfast {

namespace {

constexpr std::string_view blanks = " \t";

json::value nested(std::span<const std::string> keys, const json::value& value) {
  return keys.empty() ? value : json::value(json::object{{keys.front(), nested(keys.subspan(1), value)}});
}

struct editor {
  std::string& text;
  std::string_view newline = text.contains("\r\n") ? "\r\n" : "\n";

  std::size_t line_start(std::size_t offset) const {
    return offset == 0 ? 0 : text.find_last_of("\r\n", offset - 1) + 1;
  }

  std::string indent_at(std::size_t offset) const {
    const auto start = line_start(offset);
    return text.substr(start, text.find_first_not_of(blanks, start) - start);
  }

  bool begins_line(std::size_t offset) const {
    return line_start(offset) + indent_at(offset).size() == offset;
  }

  void replace(const json5_place& place, const json::value& value) {
    text.replace(place.begin, place.end - place.begin, pretty_json(value, indent_at(place.start), newline));
  }

  void remove(const json5_place& parent, std::size_t index) {
    const auto& place = parent.children[index];
    if (place.comma) text.erase(*place.comma, 1);
    const auto after = text.find_first_not_of(blanks, place.end);
    if (begins_line(place.start) && text.substr(after, newline.size()) == newline)
      text.erase(line_start(place.start), after + newline.size() - line_start(place.start));
    else
      text.erase(place.start, after - place.start);
    // A file that is plain JSON stays so.
    if (!place.comma && index > 0) text.erase(*parent.children[index - 1].comma, 1);
  }

  void append(const json5_place& parent, const std::string& key, const json::value& value) {
    const auto close = parent.end - 1;
    const auto* last = parent.children.empty() ? nullptr : &parent.children.back();
    const auto outer = indent_at(parent.begin);
    const auto indent = last && begins_line(last->start) ? indent_at(last->start) : outer + "  ";
    const auto member =
        fmt::format("{}{}: {}{}{}", indent, json::serialize(json::string_view{key}),
                    pretty_json(value, indent, newline), last && last->comma ? "," : "", newline);
    if (begins_line(close)) {
      text.insert(line_start(close), member);
    } else {
      const auto content_end = text.find_last_not_of(blanks, close - 1) + 1;
      text.replace(content_end, close - content_end, fmt::format("{}{}{}", newline, member, outer));
    }
    if (last && !last->comma) text.insert(last->end, ",");
  }

  void edit(const json::object& members, const json5_place& place, std::span<const std::string> keys,
            const json::value& value) {
    const auto* found = members.find(keys.front());
    const auto rest = keys.subspan(1);
    if (found == members.end()) {
      if (!value.is_null()) append(place, keys.front(), nested(rest, value));
      return;
    }
    const auto index = static_cast<std::size_t>(found - members.begin());
    if (!rest.empty() && found->value().is_object())
      edit(found->value().get_object(), place.children[index], rest, value);
    else if (!value.is_null())
      replace(place.children[index], nested(rest, value));
    else if (rest.empty())
      remove(place, index);
  }
};

void rewrite(result<std::string>& text, const json::object& written, const json::object& wanted,
             std::vector<std::string>& keys) {
  const auto set = [&](std::string_view key, const json::value& value) {
    keys.emplace_back(key);
    const auto* old = written.if_contains(key);
    if (old && old->is_object() && value.is_object())
      rewrite(text, old->get_object(), value.get_object(), keys);
    else if (text && (!old || *old != value))
      text = edit_json5(std::move(*text), keys, value);
    keys.pop_back();
  };
  for (const auto& member : written)
    if (!wanted.contains(member.key())) set(member.key(), nullptr);
  for (const auto& member : wanted) set(member.key(), member.value());
}

} // namespace

result<std::string> edit_json5(std::string text, std::span<const std::string> keys,
                               const json::value& value) {
  const auto document = parse_json5(text);
  if (!document) return std::unexpected{document.error()};
  if (!document->value.is_object()) return failure(error_code::invalid, "1: the file must hold an object");
  if (document->place.begin == document->place.end)
    return edit_json5(text + (text.empty() || text.ends_with('\n') ? "{}\n" : "\n{}\n"), keys, value);
  editor{text}.edit(document->value.get_object(), document->place, keys, value);
  return text;
}

result<std::string> rewrite_json5(std::string text, const json::object& wanted) {
  const auto written = parse_json5(text).and_then(
      [](const json5_document& document) { return from_json<json::object>(document.value); });
  if (!written) return std::unexpected{written.error()};
  result<std::string> edited = std::move(text);
  std::vector<std::string> keys;
  rewrite(edited, *written, wanted, keys);
  return edited;
}

} // namespace holdfast
