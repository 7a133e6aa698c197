#include "app/mcp/server.hpp"

#include "app/gateway/context.hpp"
#include "app/io/json_fields.hpp"
#include "app/io/shell_word.hpp"
#include "app/mcp/settings_check.hpp"
#include "app/mcp/tool_result.hpp"
#include "app/providers/provider_error.hpp"
#include "app/tools/tool_host.hpp"
#include "app/workspace/attachments.hpp"
#include "config/settings.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration first_pause = 500ms;
constexpr duration longest_pause = 1min;
/// A server that lasts this long starts again from the first pause.
constexpr duration steady_life = 1min;
/// A call does not sit out a longer pause than this.
constexpr duration pause_for_a_call = 1s;
constexpr int max_pages = 1000;
constexpr std::size_t max_tools = 2000;
constexpr int max_round_trips = 10;
/// Used when `ttlMs` is 0, so that calls do not each cause a `tools/list`.
constexpr duration default_list_lifetime = 1min;
constexpr duration max_list_lifetime = 24h;

const log_scope mcp_log{"mcp"};

mcp_opening choose_opening(std::string_view previous_version) {
  return previous_version == stateless_mcp_version ? mcp_opening::discover : mcp_opening::initialize;
}

} // namespace

mcp_server::mcp_server(gateway_context& gateway, blocking_pool& oauth_pool, std::string name,
                       mcp_server_settings config)
    : gateway_(gateway),
      name_(std::move(name)),
      config_(std::move(config)),
      memory_(gateway.pool, gateway.paths.state / "mcp", name_, config_),
      last_error_(find_mcp_settings_error(config_).value_or("")),
      next_pause_(first_pause),
      retry_(gateway.io) {
  if (!last_error_.empty()) {
    mcp_log.error("the server {} is not started: {}", name_, last_error_);
    state_ = mcp_state::misconfigured;
    tools_known_ = true;
    return;
  }
  if (config_.auth == mcp_auth::oauth)
    tokens_ = std::make_unique<oauth_token_source>(oauth_pool, oauth_token_store{gateway.paths.state, name_},
                                                   config_);
  if (const auto catalog = memory_.recall()) {
    opening_ = choose_opening(catalog->protocol_version);
    offer(*catalog);
  }
}

void mcp_server::start() {
  if (state_ == mcp_state::held) connect();
}

void mcp_server::stop() {
  state_ = mcp_state::stopped;
  subscription_.reset();
  connection_.reset();
  retired_.clear();
}

void mcp_server::reconnect() {
  if (tokens_) tokens_->clear_cache();
  if (state_ == mcp_state::held || state_ == mcp_state::misconfigured || state_ == mcp_state::stopped) return;
  if (connection_) retire_connection();
  next_pause_ = first_pause;
  connect();
}

json::object mcp_server::status() const {
  json::array tools;
  for (const auto& tool : tools_) tools.emplace_back(tool.spec.name);
  json::object status{{"name", name_},
                      {"state", name_of(state_)},
                      {"restarts", std::max<std::int64_t>(attempts_ - 1, 0)},
                      {"tools", std::move(tools)}};
  if (state_ == mcp_state::ready) status["protocolVersion"] = protocol_version_;
  if (!last_error_.empty()) status["error"] = last_error_;
  return status;
}

void mcp_server::connect() {
  drop_retired();
  state_ = mcp_state::starting;
  ++attempts_;
  attempt_began_ = std::chrono::steady_clock::now();
  open_connection();
}

void mcp_server::open_connection() {
  ++connection_generation_;
  protocol_version_.clear();
  listing_ = true;
  connection_ =
      mcp_connection::open(gateway_, config_, tokens_.get(),
                           {[this] { list_tools(); }, [this](const mcp_failure& cause) { lose(cause); }});
  negotiate_mcp_version(
      gateway_.io, *connection_, config_, opening_,
      while_connected([this](const json::value& server_info) { handle_negotiation(server_info); }));
}

void mcp_server::handle_negotiation(const json::value& server_info) {
  protocol_version_ = text_at(server_info, "protocolVersion");
  instructions_ = text_at(server_info, "instructions");
  opening_ = choose_opening(protocol_version_);
  listing_ = list_is_stale_ = false;
  list_expiry_.reset();
  if (value_at(server_info, "capabilities.tools").is_null()) return take_list({});
  if (protocol_version_ == stateless_mcp_version && flag_at(server_info, "capabilities.tools.listChanged"))
    subscription_ = mcp_tool_subscription::start(gateway_.io, connection_);
  list_tools();
}

void mcp_server::retire_connection() {
  connection_->retire();
  subscription_.reset();
  retired_.push_back(std::move(connection_));
  drop_retired();
}

mcp_connection::handler mcp_server::while_connected(std::function<void(const json::value&)> then) {
  return [this, generation = connection_generation_, then = std::move(then)](const mcp_outcome& outcome) {
    if (!connection_ || generation != connection_generation_) return;
    if (outcome) return then(*outcome);
    lose(outcome.error());
  };
}

void mcp_server::list_tools() {
  list_is_stale_ = std::exchange(listing_, true);
  if (!list_is_stale_) list_page({}, nullptr, 1);
}

void mcp_server::list_page(json::array listed, const json::value& cursor, int page) {
  json::object params;
  if (!cursor.is_null()) params["cursor"] = cursor;
  // A start has one time limit for all its steps.
  const auto spent = state_ == mcp_state::starting ? std::chrono::steady_clock::now() - attempt_began_ : 0ns;
  const auto left = duration{config_.connection_timeout_ms.value} - std::chrono::floor<duration>(spent);
  connection_->request(
      "tools/list", std::move(params), std::max(left, 1ms),
      while_connected([this, listed = std::move(listed), cursor, page](const json::value& answer) mutable {
        for (const auto& tool : list_at(answer, "tools")) listed.push_back(tool);
        if (listed.size() > max_tools || page > max_pages)
          return lose({request_fate::answered,
                       fmt::format("it lists more than {} tools or {} pages", max_tools, max_pages)});
        if (has_next_mcp_page(protocol_version_, cursor, value_at(answer, "nextCursor")))
          return list_page(std::move(listed), value_at(answer, "nextCursor"), page + 1);
        if (protocol_version_ == stateless_mcp_version && !subscription_) {
          const duration lifetime{number_at(answer, "ttlMs")};
          list_expiry_ = std::chrono::steady_clock::now() +
                         (lifetime > 0ms ? std::min(lifetime, max_list_lifetime) : default_list_lifetime);
        }
        take_list(listed);
      }));
}

void mcp_server::take_list(const json::array& listed) {
  listing_ = false;
  const mcp_catalog catalog{listed, instructions_, protocol_version_};
  memory_.remember(catalog);
  offer(catalog);
  if (std::exchange(state_, mcp_state::ready) != mcp_state::ready)
    mcp_log.info("the server {} is ready, with {} tools", name_, tools_.size());
  last_error_.clear();
  for (const auto& next : std::exchange(waiting_, {})) send(next);
  if (list_is_stale_) list_tools();
}

void mcp_server::offer(const mcp_catalog& catalog) {
  tools_.clear();
  const bool uses_headers = config_.command.empty() && catalog.protocol_version == stateless_mcp_version;
  for (auto& mapped : map_tools(name_, config_, catalog.tools)) {
    if (uses_headers) {
      auto parameters = find_header_parameters(mapped.spec.parameters);
      if (!parameters) {
        mcp_log.warn("the tool {} is not offered: {}", mapped.spec.name, parameters.error().message);
        continue;
      }
      mapped.header_parameters = std::move(*parameters);
    }
    tools_.push_back(std::move(mapped));
  }
  append_instructions(tools_, name_, catalog.instructions);
  tools_known_ = true;
  std::vector<tool> offered;
  offered.reserve(tools_.size());
  for (const auto& mapped : tools_)
    offered.push_back({mapped.spec, [this](const tool_call& asked) { call({asked}); }});
  gateway_.get<tool_host>().offer("mcp:" + name_, std::move(offered));
}

void mcp_server::lose(const mcp_failure& cause) {
  const auto life = std::chrono::steady_clock::now() - attempt_began_;
  const bool timed_out = life >= duration{config_.connection_timeout_ms.value};
  if (state_ == mcp_state::ready && life >= steady_life) next_pause_ = first_pause;
  retire_connection();
  if (!config_.command.empty() && protocol_version_.empty() && opening_ == mcp_opening::discover) {
    // Some older servers exit or hang when their first request is not `initialize`.
    opening_ = mcp_opening::initialize;
    if (!timed_out) return open_connection();
  }
  last_error_ = describe_failure(cause);
  if (cause.fate == request_fate::unauthorized) {
    state_ = mcp_state::login_required;
    mcp_log.warn("the server {} requires a login: {}", name_, last_error_);
  } else {
    state_ = mcp_state::retrying;
    mcp_log.warn("the server {} is down, and is tried again in {} ms: {}", name_, next_pause_.count(),
                 last_error_);
    retry_after(std::exchange(next_pause_, std::min(2 * next_pause_, longest_pause)));
  }
  for (const auto& next : std::exchange(waiting_, {})) next.call.fail(not_run(last_error_));
  if (tools_known_) return;
  // A server that hangs must not hold up the first turns of every boot.
  if (timed_out) memory_.remember({});
  offer({});
}

void mcp_server::drop_retired() {
  std::erase_if(retired_, std::mem_fn(&mcp_connection::is_idle));
}

void mcp_server::retry_after(duration pause) {
  retry_.expires_after(pause);
  retry_.async_wait([this](boost::system::error_code cancelled) {
    if (!cancelled && state_ == mcp_state::retrying) connect();
  });
}

void mcp_server::call(waiting_call next) {
  if (state_ == mcp_state::ready) return send(next);
  if (state_ == mcp_state::stopped) return next.call.fail(not_run("the gateway is stopping"));
  if (state_ == mcp_state::held && gateway_.health.breaker_until)
    return next.call.fail(not_run("it is held back, since the gateway has crashed repeatedly"));
  if (state_ == mcp_state::retrying && retry_.expiry() > std::chrono::steady_clock::now() + pause_for_a_call)
    retry_after(pause_for_a_call);
  // The tokens may have been stored without a notification.
  if (state_ == mcp_state::login_required) reconnect();
  enqueue_call(std::move(next));
}

void mcp_server::enqueue_call(waiting_call next) {
  const auto asked = waiting_.emplace_back(std::move(next)).call;
  asked.on_stop([this, asked] {
    std::erase_if(waiting_, [&](const waiting_call& other) { return other.call.row().id == asked.row().id; });
    asked.fail("The call was stopped before it was sent.");
  });
}

void mcp_server::send(const waiting_call& next) {
  const auto& row = next.call.row();
  const auto tool =
      std::ranges::find(tools_, row.name, [](const mcp_tool& known) { return known.spec.name; });
  if (tool == tools_.end()) return next.call.fail(not_run("it no longer has this tool"));
  // The call may have been judged by the remembered list.
  if (row.effect == effect_class::replay_safe && tool->spec.effect != effect_class::replay_safe)
    return next.call.fail(not_run("this tool no longer counts as read-only"));
  const auto arguments = arguments_for(tool->spec, row.arguments.as_object());
  json::object params{{"name", tool->name}, {"arguments", arguments}};
  if (!next.request_state.is_null()) params["requestState"] = next.request_state;
  const auto id = connection_->request(
      "tools/call", std::move(params), duration{config_.request_timeout_ms.value},
      [this, next](const mcp_outcome& outcome) { conclude(next, outcome); },
      make_parameter_headers(tool->header_parameters, arguments));
  if (list_expiry_ && *list_expiry_ <= std::chrono::steady_clock::now() && !listing_) list_tools();
  next.call.on_stop([connection = std::weak_ptr{connection_}, id] {
    if (const auto alive = connection.lock()) alive->cancel(id, "the call was stopped");
  });
}

void mcp_server::conclude(const waiting_call& sent, const mcp_outcome& outcome) {
  drop_retired();
  const auto& asked = sent.call;
  if (outcome && text_at(*outcome, "resultType") == "input_required") return continue_call(sent, *outcome);
  if (outcome) return finish_call(asked, *outcome);
  const auto fate = outcome.error().fate;
  const auto reason = describe_failure(outcome.error());
  auto repetition = sent;
  repetition.repeated = true;
  if (fate == request_fate::session_gone && !sent.repeated) return call(std::move(repetition));
  if (fate == request_fate::not_run && number_at(outcome.error().rpc_error, "code") == mcp_header_mismatch &&
      !sent.repeated && state_ == mcp_state::ready) {
    // The tool's schema may name other header parameters by now.
    enqueue_call(std::move(repetition));
    return list_tools();
  }
  if (fate != request_fate::answered && fate != request_fate::unknown) return asked.fail(not_run(reason));
  if (fate == request_fate::unknown && asked.row().effect != effect_class::replay_safe)
    return asked.unknown(fmt::format("MCP server {}: {}", name_, reason));
  asked.fail(fmt::format("The call failed. MCP server {}: {}", name_, reason));
}

void mcp_server::continue_call(waiting_call sent, const json::value& interim_result) {
  const auto* input_requests = value_at(interim_result, "inputRequests").if_object();
  if (input_requests && !input_requests->empty())
    return sent.call.fail(
        fmt::format("The call is incomplete. MCP server {}: it requires {}, which Holdfast does not support",
                    name_, text_at(input_requests->begin()->value(), "method")));
  if (++sent.round_trip_count >= max_round_trips)
    return sent.call.fail(
        fmt::format("The call is incomplete. MCP server {}: it returned input_required {} times", name_,
                    max_round_trips));
  sent.request_state = value_at(interim_result, "requestState");
  call(std::move(sent));
}

void mcp_server::finish_call(const tool_call& sent, const json::value& call_result) {
  const auto store_image = [attachments = attachment_store{gateway_.paths.state}](std::string_view bytes) {
    return attachments.store(bytes, "image", {});
  };
  // Only storing an image blocks, so other results do not wait for the pool.
  if (!has_images(call_result)) return sent.finish(convert_tool_result(call_result, store_image));
  gateway_.pool.run(
      [call_result, store_image] { return convert_tool_result(call_result, store_image); },
      [sent](result<tool_finished> converted) {
        if (converted) return sent.finish(std::move(*converted));
        sent.fail("The call ran, but its result cannot be converted: " + converted.error().message);
      });
}

std::string mcp_server::describe_failure(const mcp_failure& cause) const {
  auto text = without_secrets(tokens_ ? tokens_->redact_tokens(cause.message) : cause.message);
  if (cause.fate != request_fate::unauthorized) return text;
  const auto scope_option =
      cause.required_scope.empty() ? "" : " --scope " + shell_word(cause.required_scope);
  return fmt::format("{}; {}run `holdfast mcp login {}{}`", text,
                     tokens_ ? "" : R"(set auth: "oauth" for it and )", shell_word(name_), scope_option);
}

std::string mcp_server::not_run(std::string_view reason) const {
  return fmt::format("The call was not run. MCP server {}: {}", name_, reason);
}

std::string mcp_server::without_secrets(std::string text) const {
  return redact_secrets(std::move(text), gateway_.config.get()->secrets);
}

} // namespace holdfast
