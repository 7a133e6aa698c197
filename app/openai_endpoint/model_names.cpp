#include "app/openai_endpoint/model_names.hpp"

#include "messages/text.hpp"

namespace holdfast {
namespace {

std::string_view get_product_name(std::string_view model) {
  return model.substr(0, model.find_first_of("/:"));
}

} // namespace

result<agent_id> find_agent_for_model(std::string_view model, const settings& config) {
  const auto product = get_product_name(model);
  agent_id agent{lowercase(model.substr(std::min(model.size(), product.size() + 1)))};
  if (!agent || (agent.value == "default" && !config.agent(agent))) agent = config.default_agent;
  if ((product == "holdfast" || product == "openclaw") && config.agent(agent)) return agent;
  return failure(error_code::not_found,
                 fmt::format(R"(there is no model "{}"; use "holdfast", or "holdfast/" and an agent's id)",
                             first_bytes(model, 100)));
}

bool is_openclaw_model(std::string_view model) {
  return get_product_name(model) == "openclaw";
}

std::vector<std::string> list_model_names(const settings& config) {
  std::vector<std::string> names{"holdfast"};
  for (const auto& [id, agent] : config.resolved_agents) names.push_back("holdfast/" + id.value);
  return names;
}

} // namespace holdfast
