#include "app/mcp/oauth/challenge.hpp"

#include <algorithm>
#include <ranges>

#include "messages/text.hpp"

namespace holdfast {

namespace {

void skip_characters(std::string_view& input, std::string_view characters) {
  input.remove_prefix(std::min(input.size(), input.find_first_not_of(characters)));
}

std::string read_until_delimiter(std::string_view& input, std::string_view delimiters) {
  const auto token = input.substr(0, input.find_first_of(delimiters));
  input.remove_prefix(token.size());
  return std::string{token};
}

std::string read_parameter_value(std::string_view& input) {
  if (!input.starts_with('"')) return read_until_delimiter(input, ", \t");
  std::string value;
  std::size_t index = 1;
  for (; index < input.size() && input[index] != '"'; ++index) {
    if (input[index] == '\\' && index + 1 < input.size()) ++index;
    value += input[index];
  }
  input.remove_prefix(std::min(input.size(), index + 1));
  return value;
}

std::optional<bearer_challenge> parse_challenge_list(std::string_view input) {
  std::optional<bearer_challenge> challenge;
  for (skip_characters(input, ", \t"); !input.empty(); skip_characters(input, ", \t")) {
    const auto name = lowercase(read_until_delimiter(input, "=, \t"));
    skip_characters(input, " \t");
    // A token without a value is the scheme of the next challenge.
    if (!input.starts_with('=')) {
      if (challenge) break;
      if (name == "bearer") challenge.emplace();
      continue;
    }
    skip_characters(input, "= \t");
    const auto value = read_parameter_value(input);
    if (!challenge) continue;
    if (name == "resource_metadata") challenge->resource_metadata_url = value;
    if (name == "error") challenge->error_name = value;
    // RFC 6749 allows only printable ASCII, and the scope is shown in messages.
    if (name == "scope" && std::ranges::all_of(value, [](char byte) { return byte >= ' ' && byte <= '~'; }))
      challenge->scope = value;
  }
  return challenge;
}

} // namespace

std::optional<bearer_challenge> parse_bearer_challenge(std::string_view response_head) {
  constexpr std::string_view prefix = "www-authenticate:";
  for (const auto range : response_head | std::views::split('\n')) {
    const std::string_view line{range};
    if (lowercase(line.substr(0, prefix.size())) != prefix) continue;
    if (auto challenge = parse_challenge_list(trim(line.substr(prefix.size())))) return challenge;
  }
  return std::nullopt;
}

} // namespace holdfast
