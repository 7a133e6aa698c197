#include <charconv>
#include <thread>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/gateway/credentials.hpp"
#include "app/server/listener.hpp"
#include "config/loader.hpp"
#include "messages/duration_text.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

std::optional<std::string> named_url(const invocation& call) {
  return call.has("url") ? call.text("url") : process_environment("HOLDFAST_GATEWAY_URL");
}

} // namespace

invocation::invocation(values given) : given_(std::move(given)) {}

invocation::~invocation() = default;

bool invocation::has(std::string_view name) const {
  return given_.contains(name);
}

std::vector<std::string> invocation::all(std::string_view name) const {
  const auto found = given_.find(name);
  return found == given_.end() ? std::vector<std::string>{} : found->second;
}

std::string invocation::text(std::string_view name, std::string_view fallback) const {
  const auto given = all(name);
  return given.empty() ? std::string{fallback} : given.back();
}

std::int64_t invocation::number(std::string_view name, std::int64_t fallback) const {
  if (!has(name)) return fallback;
  const auto digits = text(name);
  std::int64_t value = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (fault != std::errc{} || end != digits.data() + digits.size())
    throw command_failure(fmt::format("--{} must be a whole number", name), exit_status::usage);
  return value;
}

duration invocation::time_span(std::string_view name, duration fallback) const {
  return has(name) ? or_fail(parse_duration(text(name)), exit_status::usage) : fallback;
}

const state_paths& invocation::paths() {
  if (!paths_) paths_ = std::make_shared<const state_paths>(find_paths(text("config")));
  return *paths_;
}

const settings& invocation::config() {
  if (!config_)
    config_ =
        std::make_shared<const settings>(or_fail(load_settings(paths()), exit_status::bad_config).values);
  return *config_;
}

gateway_address invocation::address() {
  auto url = named_url(*this);
  auto token = has("token") ? text("token") : process_environment("HOLDFAST_GATEWAY_TOKEN");
  if (!token || (!url && !has("token"))) token = find_token(config()).value_or("");
  if (const auto local = url ? std::nullopt : find_local_access(paths())) url = local->url;
  return {url ? *url : "ws://" + configured_authority(config().gateway), *token};
}

result<std::unique_ptr<gateway_client>> invocation::connect(const std::vector<std::string>& caps) {
  const auto local = named_url(*this) || has("token") ? std::nullopt : find_local_access(paths());
  auto client = gateway_client::connect(local ? *local : address(), caps);
  if (client || !local) return client;
  // A restart with another token replaces the key while the connection waits in the listen queue.
  const auto current = find_local_access(paths());
  if (current && current->token != local->token) return gateway_client::connect(*current, caps);
  return client;
}

std::unique_ptr<gateway_client> invocation::reconnect(duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (duration pause = 5ms;; pause = std::min<duration>(pause * 2, 250ms)) {
    auto client = connect();
    if (client || client.error().code == error_code::invalid || std::chrono::steady_clock::now() >= deadline)
      return or_fail(std::move(client));
    std::this_thread::sleep_for(pause);
  }
}

gateway_client& invocation::gateway() {
  if (!gateway_) gateway_ = or_fail(connect());
  return *gateway_;
}

gateway_client* invocation::running_gateway() {
  if (gateway_) return gateway_.get();
  // Whatever listens on the configured port serves another state folder.
  if (!named_url(*this) && !find_local_access(paths())) return nullptr;
  auto client = connect();
  if (!client && client.error().code == error_code::unavailable) return nullptr;
  gateway_ = or_fail(std::move(client));
  return gateway_.get();
}

json::value invocation::request(std::string_view method, json::object params) {
  return or_fail(gateway().call(method, std::move(params)));
}

void invocation::show(const json::value& answer, const std::function<void()>& for_people) const {
  if (has("json")) return print_json(answer);
  for_people();
}

} // namespace holdfast
