#include "app/mcp/tool_mapping.hpp"

#include "actors/tools/schema_check.hpp"
#include "app/io/crypto.hpp"
#include "app/io/json_fields.hpp"
#include "config/pattern.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_name_bytes = 64;
constexpr std::size_t max_server_bytes = 30;
constexpr std::size_t digest_letters = 8;
constexpr std::size_t max_description_bytes = 4000;
constexpr std::size_t max_instructions_bytes = 4000;

std::string plain(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '-'; }, '_');
  return name;
}

bool is_listed(const std::vector<std::string>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const auto& pattern) { return matches_pattern(pattern, name); });
}

/// Providers refuse a whole request over one schema that is not plainly an object's.
json::object parameters_of(const json::value& tool) {
  const auto& given = value_at(tool, "inputSchema");
  auto schema = given.is_object() ? given.get_object() : json::object{};
  schema.erase("$schema");
  schema["type"] = "object";
  if (!schema["properties"].is_object()) schema["properties"] = json::object{};
  return schema;
}

} // namespace

std::string offered_name(const std::string& server, const std::string& tool) {
  auto prefix = plain(server);
  if (prefix.empty() || std::isalpha(static_cast<unsigned char>(prefix.front())) == 0)
    prefix.insert(0, "mcp-");
  auto name = prefix + "__" + plain(tool);
  const bool unambiguous = name == server + "__" + tool && name.find("__") == server.size();
  if (unambiguous && name.size() <= max_name_bytes) return name;
  name = prefix.substr(0, max_server_bytes) + "__" + plain(tool);
  return fmt::format("{}_{}", name.substr(0, max_name_bytes - digest_letters - 1),
                     to_hex(sha256(server + '\0' + tool)).substr(0, digest_letters));
}

std::vector<mcp_tool> map_tools(const std::string& server, const mcp_server_settings& config,
                                const json::array& listed) {
  const auto& filter = config.tool_filter;
  std::vector<mcp_tool> tools;
  std::set<std::string> seen;
  for (const auto& tool : listed) {
    const auto name = text_at(tool, "name");
    const bool wanted =
        (filter.include.empty() || is_listed(filter.include, name)) && !is_listed(filter.exclude, name);
    // We run no call as a task, and such a tool refuses any other way.
    const bool callable = !name.empty() && text_at(tool, "execution.taskSupport") != "required";
    if (!wanted || !callable || !seen.insert(name).second) continue;
    const bool replay_safe = is_listed(config.replay_safe, name) ||
                             (config.trust_read_only_hints && flag_at(tool, "annotations.readOnlyHint"));
    tools.push_back(
        {name,
         {.name = offered_name(server, name),
          .description = std::string{first_bytes(text_at(tool, "description"), max_description_bytes)},
          .parameters = parameters_of(tool),
          .effect = replay_safe ? effect_class::replay_safe : effect_class::opaque}});
  }
  return tools;
}

json::object arguments_for(const tool_spec& tool, json::object arguments) {
  const auto refuses_null = [&](std::string_view key) {
    auto schema = tool.parameters;
    schema["required"] = json::array{json::value(key)};
    return !check_arguments(schema, json::object{{key, nullptr}});
  };
  for (auto* member = arguments.begin(); member != arguments.end();)
    member = member->value().is_null() && refuses_null(member->key()) ? arguments.erase(member) : member + 1;
  return arguments;
}

void append_instructions(std::vector<mcp_tool>& tools, const std::string& server,
                         std::string_view instructions) {
  instructions = trim(instructions);
  if (tools.empty() || instructions.empty()) return;
  auto& description = tools.front().spec.description;
  description += fmt::format("{}Instructions from the MCP server {} for all of its tools:\n{}{}",
                             description.empty() ? "" : "\n\n", server,
                             first_bytes(instructions, max_instructions_bytes),
                             instructions.size() > max_instructions_bytes ? " [truncated]" : "");
}

} // namespace holdfast
