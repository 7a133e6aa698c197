#include "config/variables.hpp"

#include "messages/text.hpp"

namespace holdfast {

namespace {

bool is_variable_name(std::string_view name) {
  return !name.empty() && !std::isdigit(static_cast<unsigned char>(name.front())) &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

} // namespace

expansion expand_variables(std::string_view text, const environment& variables) {
  expansion expanded;
  for (auto open = text.find("${"); open != std::string_view::npos; open = text.find("${")) {
    const auto close = text.find_first_of("$}", open + 2);
    const std::string name{text.substr(open + 2, close - open - 2)};
    if (close == std::string_view::npos || text[close] != '}' || !is_variable_name(name)) {
      expanded.text += text.substr(0, open + 2);
      text.remove_prefix(open + 2);
      continue;
    }
    const bool escaped = open > 0 && text[open - 1] == '$';
    const auto value = escaped ? std::nullopt : variables(name);
    expanded.text += text.substr(0, escaped ? open - 1 : open);
    expanded.text += value ? valid_utf8(*value) : "${" + name + "}";
    if (value)
      expanded.used.emplace(name, *value);
    else if (!escaped)
      expanded.unset.push_back(name);
    text.remove_prefix(close + 1);
  }
  expanded.text += text;
  return expanded;
}

bool names_a_secret(std::string_view name) {
  const auto lower = lowercase(name);
  const auto has = [&](std::string_view word) { return lower.contains(word); };
  return ((lower.ends_with("key") && !has("session") && !has("main")) || lower.ends_with("token") ||
          lower.ends_with("auth") || lower.ends_with("_pat") || has("secret") || has("passw") ||
          has("credential") || has("authorization") || has("cookie"));
}

} // namespace holdfast
