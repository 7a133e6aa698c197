#include "actors/plugins/host.hpp"

#include <future>
#include <thread>

#include "messages/duration_text.hpp"

namespace holdfast {

namespace {

constexpr duration set_up_timeout = 30s;

/// Returns why the set-up failed, if it did.
std::optional<std::string> set_up_first(const std::shared_ptr<plugin_life>& life, scheduling mode) {
  std::packaged_task task{[life] {
    plugin_mail order = run_set_up{};
    return life->attempt(order);
  }};
  auto outcome = task.get_future();
  if (mode == scheduling::threads)
    std::thread{std::move(task)}.detach();
  else
    task();
  if (outcome.wait_for(set_up_timeout) == std::future_status::timeout)
    return "its set-up did not return within " + duration_text(set_up_timeout);
  if (const auto exception = outcome.get()) return "its set-up threw an exception: " + *exception;
  return std::nullopt;
}

} // namespace

plugin_host::plugin_host(plugin_surroundings around, std::vector<plugin_source> sources)
    : around_(std::move(around)) {
  for (auto& source : sources) {
    auto life = std::make_shared<plugin_life>(life_id{manifests_.size(), 0}, source, line_);
    if (const auto problem = set_up_first(life, around_.mode)) throw plugin_error(source.name, *problem);
    manifests_.push_back(manifest_of(life->declared(), manifests_));
    set_up_.push_back({std::move(source), manifests_.back(), std::move(life)});
  }
}

void plugin_host::start() {
  if (!set_up_.empty()) actors_.emplace(around_, std::exchange(set_up_, {}), line_);
}

void plugin_host::stop() {
  line_->cut();
  actors_.reset();
}

plugin_status plugin_host::status(std::size_t plugin) const {
  return actors_ ? actors_->status(plugin) : plugin_status{};
}

void plugin_host::add_to(policy& rules) const {
  rules.reply_hook |= has(hook_kind::before_agent_reply);
  rules.tool_hook |= has(hook_kind::before_tool_call);
  for (const auto& manifest : manifests_)
    if (manifest.owned_prefix) rules.session_owners[*manifest.owned_prefix] = manifest.name;
}

void plugin_host::publish(const gateway_event& event) const {
  for (std::size_t index = 0; index < manifests_.size(); ++index)
    if (manifests_[index].events[event.index()])
      line_->send(plugin_call{index, "an event handler", event, manifests_[index].timeout});
}

void plugin_host::health_changed(const gateway_health& health) const {
  if (!manifests_.empty()) line_->send(health);
}

std::optional<std::size_t> plugin_host::next_with(hook_kind hook, std::size_t from) const {
  for (; from < manifests_.size(); ++from)
    if (manifests_[from].has(hook)) return from;
  return std::nullopt;
}

} // namespace holdfast
