#include "app/gateway/context.hpp"
#include "app/io/piped_child.hpp"
#include "app/mcp/transport.hpp"
#include "config/settings.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

child_plan plan_for(const mcp_server_settings& server, const settings& config) {
  child_plan plan{.program = sibling_program("holdfast-tether"),
                  .arguments = {server.command},
                  .environment = child_environment(config),
                  .workdir = server.cwd.value_or(path_setting{}).value};
  plan.arguments.insert(plan.arguments.end(), server.args.begin(), server.args.end());
  for (const auto& [name, value] : server.env) plan.environment[name] = value.value;
  return plan;
}

class stdio final : public mcp_transport, public std::enable_shared_from_this<stdio> {
 public:
  stdio(gateway_context& gateway, const mcp_server_settings& server, listener told)
      : listener_(std::move(told)),
        workdir_(server.cwd ? fmt::format(" in {}", server.cwd->value.string()) : ""),
        process_(gateway.io, gateway.pool, plan_for(server, *gateway.config.get()), max_mcp_message_bytes,
                 piped_child::parting::hang_up,
                 {[this](std::string_view line) { take(line); }, [this](const error& end) { lose(end); }}) {}

  void send(const json::object& message, std::vector<http_header> /*headers*/) override {
    process_.send(json::serialize(message));
  }

 private:
  void take(std::string_view line) {
    const auto alive = shared_from_this();
    // Many servers print a banner or a log here too.
    if (const auto message = parse_json(valid_utf8(line))) listener_.on_message(*message);
  }

  void lose(const error& end) {
    const auto alive = shared_from_this();
    auto reason = process_.pid() == 0 ? fmt::format("it did not start{}: {}", workdir_, end.message)
                  : end.code == error_code::invalid ? end.message
                                                    : "it exited: " + end.message;
    listener_.on_lost({request_fate::unknown, std::move(reason)}, true);
  }

  listener listener_;
  std::string workdir_;
  piped_child process_;
};

} // namespace

std::shared_ptr<mcp_transport> stdio_transport(gateway_context& gateway, const mcp_server_settings& server,
                                               mcp_transport::listener listener) {
  return std::make_shared<stdio>(gateway, server, std::move(listener));
}

} // namespace holdfast
