#include "app/providers/tool_encoding.hpp"

#include "app/providers/model_protocol.hpp"
#include "app/providers/tool_schema.hpp"
#include "messages/log.hpp"

namespace holdfast {

encoded_tools encode_tools(std::span<const tool_spec> tools, const learned_profile& profile) {
  encoded_tools encoded;
  if (!profile.supports_tools) return encoded;
  std::vector<const tool_spec*> ordered_tools;
  for (const auto& tool : tools) {
    if (profile.rejected_tools.contains(tool.name))
      encoded.warnings.push_back(
          fmt::format("the tool {} is left out after the provider rejected a request", tool.name));
    else
      ordered_tools.push_back(&tool);
  }
  // Past the limit, MCP tools are left out first. They are named SERVER__TOOL.
  if (std::ssize(ordered_tools) > profile.max_tools)
    std::ranges::stable_partition(ordered_tools,
                                  [](const tool_spec* tool) { return !tool->name.contains("__"); });

  json::array items;
  for (const auto* tool : ordered_tools) {
    auto adapted = std::ssize(items) < profile.max_tools
                       ? adapt_tool_schema(tool->parameters, profile)
                       : failure(error_code::invalid,
                                 fmt::format("the provider takes at most {} tools", profile.max_tools));
    if (!adapted) {
      encoded.warnings.push_back(
          fmt::format("the tool {} is not offered: {}", tool->name, adapted.error().message));
      continue;
    }
    for (const auto& name : adapted->omitted_parameters)
      encoded.warnings.push_back(fmt::format(
          R"(the tool {} is offered without "{}": the provider rejects that name)", tool->name, name));
    items.push_back(get_protocol(profile.api).encode_tool(*tool, std::move(adapted->schema)));
    encoded.names.push_back(tool->name);
  }
  if (!items.empty()) encoded.json_text = json::serialize(items);
  return encoded;
}

std::shared_ptr<const encoded_tools> tool_encoding_cache::get_encoding(const tool_list& tools,
                                                                       const learned_profile& profile) {
  profile_key key{profile.api,
                  profile.supports_tools,
                  profile.max_tools,
                  profile.requires_schema_types,
                  profile.supports_schema_patterns,
                  profile.restricts_parameter_names,
                  profile.rejected_tools};
  std::erase_if(items_, [](const cache_item& item) { return item.tools.expired(); });
  for (const auto& item : items_)
    if (item.tools.lock() == tools && item.key == key) return item.encoding;
  auto encoding = std::make_shared<const encoded_tools>(encode_tools(*tools, profile));
  for (const auto& warning : encoding->warnings)
    if (logged_warnings_.insert(warning).second) log_scope{"models"}.warn("{}", warning);
  items_.push_back({tools, std::move(key), encoding});
  return encoding;
}

} // namespace holdfast
