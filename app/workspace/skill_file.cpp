#include "app/workspace/skill_file.hpp"

#include <map>

#include "messages/json.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

/// `value` is all that follows the key, with its lines trimmed.
std::string scalar(std::string_view value) {
  const bool is_block = value.starts_with('>') || value.starts_with('|');
  if (is_block) take_line(value);
  std::string text{trim(value)};
  std::ranges::replace(text, '\n', ' ');
  if (is_block || text.empty()) return text;

  const char quote = text.front();
  const auto closing = text.rfind(quote);
  const auto after = trim(std::string_view{text}.substr(closing + 1));
  if ((quote != '"' && quote != '\'') || closing == 0 || !(after.empty() || after.starts_with('#')))
    return std::string{trim(std::string_view{text}.substr(0, text.find(" #")))};
  if (const auto parsed = parse_json(text.substr(0, closing + 1)); parsed && parsed->is_string()) {
    text = parsed->get_string();
    std::ranges::replace(text, '\n', ' ');
    return text;
  }
  text = text.substr(1, closing - 1);
  for (auto at = text.find("''"); at != std::string::npos; at = text.find("''", at + 1)) text.erase(at, 1);
  return text;
}

} // namespace

result<skill_summary> parse_skill(std::string_view text) {
  text = trim(text);
  if (trim(take_line(text)) != "---")
    return failure(error_code::invalid, "it does not start with front matter between two lines of ---");
  std::map<std::string, std::string> values;
  std::string* value = nullptr;
  for (;;) {
    if (text.empty()) return failure(error_code::invalid, "its front matter has no closing ---");
    const auto line = take_line(text);
    const auto content = trim(line);
    if (content == "---" && line.starts_with('-')) break;
    if (content.empty() || line.starts_with('#')) continue;
    const auto colon = line.find(':');
    if (line.front() != ' ' && line.front() != '\t' && colon != std::string_view::npos)
      value = &(values[lowercase(trim(line.substr(0, colon)))] = trim(line.substr(colon + 1)));
    else if (value)
      value->append("\n").append(content);
  }
  skill_summary skill{.name = scalar(values["name"]),
                      .description = scalar(values["description"]),
                      .hidden = lowercase(scalar(values["disable-model-invocation"])) == "true"};
  if (skill.description.empty()) return failure(error_code::invalid, "its front matter has no description");
  return skill;
}

} // namespace holdfast
