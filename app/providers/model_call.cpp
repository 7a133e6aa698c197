#include "app/providers/model_call.hpp"

#include <random>

#include "app/providers/prompt_attachments.hpp"
#include "app/providers/summary_request.hpp"
#include "app/workspace/system_prompt.hpp"
#include "messages/log.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

using std::chrono::steady_clock;

constexpr duration default_idle_timeout = 120s;
/// A reasoning model may send nothing while it thinks, and a second attempt would be billed again.
constexpr duration reasoning_idle_timeout = 10min;
/// How long the usage may take to follow the finish reason.
constexpr duration usage_timeout = 1s;
/// How long a model that timed out is tried after its fallbacks.
constexpr duration timeout_cooldown = 60s;
/// Counts the events' wrapping, which can be fifty times their text.
constexpr std::size_t max_stream_bytes = 512 * 1024 * 1024;

double draw_jitter() {
  static std::minstd_rand source{std::random_device{}()};
  return std::uniform_real_distribution{}(source);
}

duration select_idle_timeout(const model_prompt& prompt) {
  if (const auto& seconds = prompt.target.provider->timeout_seconds)
    return std::chrono::seconds{seconds->value};
  const auto effort = select_effort(prompt);
  const bool thinks_long = effort == "high" || effort == "xhigh" || effort == "max" ||
                           (prompt.options.profile.always_thinks && (effort.empty() || effort == "medium"));
  // The Messages API sends pings meanwhile.
  return thinks_long && prompt.options.profile.api != model_api::anthropic_messages ? reasoning_idle_timeout
                                                                                    : default_idle_timeout;
}

} // namespace

template <class Step>
auto model_call::bind_while_open(Step step) {
  return [weak = weak_from_this(), step = std::move(step)](auto&&... arguments) mutable {
    if (const auto self = weak.lock()) step(std::forward<decltype(arguments)>(arguments)...);
  };
}

template <class Step>
void model_call::schedule_step(steady_time time, Step step) {
  timer_.expires_at(time);
  timer_.async_wait(
      bind_while_open([this, time, step = std::move(step)](boost::system::error_code cancelled) mutable {
        // A timer that has already fired cannot be cancelled, only moved.
        if (!cancelled && timer_.expiry() == time) step();
      }));
}

model_call::model_call(model_host& host, call_model request, std::optional<probe_inputs> probe)
    : host_(host),
      request_(std::move(request)),
      probe_(std::move(probe)),
      config_(host.config_.get()),
      timer_(host.io_) {}

void model_call::start() {
  const auto id = agent_of(request_.session);
  const auto* agent = config_->agent(id);
  if (!agent) return report_failure(fmt::format("The config has no agent named \"{}\".", id));
  if (const auto added = add_candidates(*agent); !added) return report_failure(added.error().message);
  if (request_.purpose == model_purpose::summarize) {
    request_.context = {summary_request(request_.context)};
    return use_fixed_prompt(std::string{summary_system_prompt});
  }
  if (const auto& level = request_.options.thinking ? request_.options.thinking : agent->thinking) {
    const auto parsed = parse_thinking_level(*level);
    if (!parsed) return report_failure("The thinking level " + parsed.error().message + ".");
    thinking_ = *parsed;
  }
  if (!probe_) return load_workspace(id);
  attachments_ = std::move(probe_->attachments);
  use_fixed_prompt(probe_->system_prompt);
}

result<done> model_call::add_candidates(const agent_settings& agent) {
  auto first = config_->find_model(request_.options.model ? *request_.options.model : agent.model);
  if (!first) return std::unexpected{first.error()};
  // Whoever names a model for a turn wants that model.
  const bool falls_back = first->name == agent.model && !probe_;
  std::ptrdiff_t ready_count = 0;
  const auto add_candidate = [&](resolved_model target) {
    const auto& state = host_.get_model_state(config_, target);
    const bool is_cooling_down = state.cooldown_end > steady_clock::now();
    const auto added =
        candidates_.insert(is_cooling_down ? candidates_.end() : candidates_.begin() + ready_count,
                           {.target = std::move(target)});
    added->repairs.options.profile = state.profile;
    if (!is_cooling_down) ++ready_count;
  };
  add_candidate(std::move(*first));
  if (!falls_back) return done{};
  for (const auto& name : agent.fallbacks)
    if (auto fallback = config_->find_model(name); fallback && fallback->name != agent.model)
      add_candidate(std::move(*fallback));
  return done{};
}

void model_call::load_workspace(const agent_id& agent) {
  if (const auto prompts = host_.prompts_.find(config_, agent)) return compose_prompt(*prompts);
  host_.prompts_.load(config_, agent,
                      bind_while_open([this](const result<std::shared_ptr<const agent_prompts>>& loaded) {
                        if (!loaded)
                          return report_failure("The workspace could not be read: " + loaded.error().message);
                        compose_prompt(**loaded);
                      }));
}

void model_call::compose_prompt(const agent_prompts& prompts) {
  zone_ = prompts.zone;
  current_version_ = prompts.get_version(readership_of(request_.session, request_.claim));
  const auto start_time = request_.context.empty() ? wall_now() : request_.context.front()->at;
  system_tail_ = prompt_tail(request_, format_local_time(start_time, zone_));
  host_.prompt_history_.compose_prompt(config_->paths, request_.context, current_version_,
                                       bind_while_open([this](conversation_prompt prompt) {
                                         system_prompt_ = std::move(prompt);
                                         load_files();
                                       }));
}

void model_call::use_fixed_prompt(std::string text) {
  current_version_ = system_prompt_.initial = make_prompt_version("fixed", {{.text = std::move(text)}});
  start_attempt();
}

void model_call::load_files() {
  if (!has_attachments(request_.context)) return start_attempt();
  host_.pool_.run(
      [store = host_.attachments_, context = request_.context] { return load_attachments(store, context); },
      bind_while_open([this](result<loaded_attachments> loaded) {
        if (!loaded) return report_failure("The attachments could not be read: " + loaded.error().message);
        attachments_ = std::move(*loaded);
        start_attempt();
      }));
}

void model_call::start_attempt() {
  const auto now = steady_clock::now();
  current_ = select_candidate(candidates_, now);
  if (!current_) {
    std::string message;
    for (const auto& failed : candidates_)
      message += fmt::format("{}The model {} {}", message.empty() ? "" : "\n", failed.target.name,
                             failed.last_error);
    return report_failure(message, suspects_overflow_);
  }
  if (current_->not_before > now) return schedule_step(current_->not_before, [this] { start_attempt(); });
  tools_ = get_tool_encoding(current_->repairs.options);
  if (current_->target.model.api == model_api::demo) return play_demo(answer_as_demo(request_), 0);
  if (current_->target.model.api == model_api::plugin) return call_plugin();
  send_request();
}

std::shared_ptr<const encoded_tools> model_call::get_tool_encoding(const request_options& options) const {
  return host_.tool_encodings_.get_encoding(request_.tools, options.profile);
}

model_prompt model_call::make_prompt(const request_options& options, const encoded_tools& tools) const {
  const auto& target = current_->target;
  // A model that does not reason rejects a level. Of one that the config does not list, we cannot tell.
  const bool sends_level =
      target.model.reasoning || thinking_ == thinking_level::off ||
      !std::ranges::contains(target.provider->models, target.model.id, &model_settings::id);
  return {.target = target,
          .options = options,
          .system_quoted = system_prompt_.initial->quoted,
          .system_tail = system_tail_,
          .updates = system_prompt_.updates,
          .tools = tools.json_text,
          .context = request_.context,
          .attachments = attachments_,
          .zone = zone_,
          .thinking = sends_level ? thinking_ : std::nullopt};
}

void model_call::send_request() {
  const auto prompt = make_prompt(current_->repairs.options, *tools_);
  const auto api = prompt.options.profile.api;
  auto outgoing = get_protocol(api).encode(prompt);
  outgoing.idle_timeout = select_idle_timeout(prompt);
  outgoing.max_response_bytes = max_stream_bytes;
  stream_.emplace(get_protocol(api).make_decoder(make_block_origin(api, prompt.target)));
  transfer_ = host_.http_.stream(
      std::move(outgoing), bind_while_open([this](const incoming_response& response, std::string_view bytes) {
        receive_bytes(response, bytes);
      }),
      bind_while_open([this](const http_outcome& outcome) {
        if (!outcome) return finish_stream(make_provider_error(outcome.error()));
        finish_stream(outcome->ok() ? std::nullopt : std::optional{make_provider_error(*outcome)});
      }));
}

void model_call::receive_bytes(const incoming_response& response, std::string_view bytes) {
  auto& draft = stream_->draft;
  const auto stage_before = draft.stage;
  stream_->feed(bytes);
  if (stream_->is_over()) return finish_stream({});
  if (response.ended) return;
  if (draft.stage != stage_before)
    schedule_step(steady_clock::now() + usage_timeout, [this] { finish_stream({}); });
  report_text(draft.pop_text_delta());
  // Thinking and tool calls stream no text, but a drain should still know that the provider is alive.
  if (!std::exchange(has_received_bytes_, true) && !text_reported_)
    request_.report(model_text{request_.call});
}

void model_call::finish_stream(std::optional<provider_error> transport_error) {
  host_.http_.abandon(transfer_);
  timer_.expires_at({});
  stream_->end(std::move(transport_error));
  handle_answer(stream_->draft);
}

void model_call::handle_answer(answer_draft& draft) {
  if (!draft.error) draft.finalize_blocks(tools_->names);
  if (!draft.error && draft.is_empty() && !request_.accepts_empty_answer)
    draft.error = draft.is_truncated
                      ? provider_error{provider_error_kind::permanent,
                                       "reached its output limit before it wrote an answer"}
                      : provider_error{provider_error_kind::empty_answer, "returned an empty answer"};
  if (draft.error) return handle_error(std::move(*draft.error));
  if (current_->repairs.repair_count > 0 || current_->failure_count > 0)
    host_.get_model_state(config_, current_->target) = {.profile = current_->repairs.options.profile};
  report_end(model_finished{.call = request_.call,
                            .blocks = std::move(draft.blocks),
                            .usage = draft.usage,
                            .model = current_->target.name,
                            .cut_short = draft.is_truncated,
                            .request = make_request_record()});
}

std::optional<request_record> model_call::make_request_record() const {
  auto record = current_->repairs.options.record;
  const bool has_repairs = record != request_record{};
  record.prompt_version = current_version_->id;
  record.fixed_tokens = estimate_fixed_tokens(make_prompt(current_->repairs.options, *tools_));
  const auto* last = find_last_request_record(request_.context);
  const bool is_unchanged =
      last && last->prompt_version == record.prompt_version && last->fixed_tokens == record.fixed_tokens;
  return is_unchanged && !has_repairs ? std::nullopt : std::optional{std::move(record)};
}

void model_call::handle_error(provider_error error) {
  ++host_.failed_requests_;
  const auto& name = current_->target.name;
  error.message = redact_secrets(std::move(error.message), config_->secrets);
  if (const auto tool = find_rejected_tool(error, tools_->names))
    error.message += fmt::format(" (the tool is {})", *tool);
  if (probe_)
    probe_->on_error(error);
  else
    log_scope{"models", request_.session, request_.run}.warn("{} {}", name, error.message);
  text_is_stale_ = text_reported_;

  const auto prompt = make_prompt(current_->repairs.options, *tools_);
  const auto encode_body = [this](const request_options& options) {
    const auto tools = get_tool_encoding(options);
    return get_protocol(options.profile.api).encode(make_prompt(options, *tools)).body;
  };
  const auto outcome = repair_request(current_->repairs, {error, prompt, *request_.tools, tools_->names,
                                                          encode_body, request_.compacts_on_rejection});
  if (outcome == repair_outcome::repaired) return start_attempt();
  // A compaction loses detail, so on a mere guess the fallbacks come first.
  const bool is_guess =
      outcome == repair_outcome::needs_compaction && error.kind == provider_error_kind::rejected;
  suspects_overflow_ = suspects_overflow_ || is_guess;
  if (outcome == repair_outcome::needs_compaction && !is_guess) {
    const auto fixed_tokens = estimate_fixed_tokens(prompt);
    if (fixed_tokens > current_->target.model.context_window / 2)
      error.message += fmt::format(" (the system prompt and {} tools alone take about {} tokens)",
                                   tools_->names.size(), fixed_tokens);
    return report_failure(fmt::format("The model {} {}", name, error.message), true);
  }

  const auto now = steady_clock::now();
  if (error.retry_after || error.kind == provider_error_kind::timeout)
    host_.get_model_state(config_, current_->target).cooldown_end =
        now + std::min(error.retry_after.value_or(timeout_cooldown), duration{1h});
  record_failure(*current_, error, now, draw_jitter());
  if (probe_) current_->retry_budget = 0;
  start_attempt();
}

void model_call::call_plugin() {
  auto draft = std::make_shared<answer_draft>();
  model_question question{
      .of = run_ref{request_.session, request_.run},
      .provider = current_->target.provider_name,
      .model = current_->target.model.id,
      .system_prompt = std::string{json::parse(current_version_->quoted).as_string()} + system_tail_,
      .context = request_.context,
      .tools = request_.tools,
      .thinking = thinking_ ? std::optional<std::string>{name_of(*thinking_)} : std::nullopt,
      .cancelled = plugin_call_.emplace(),
      .progress = bind_while_open([this, draft](const std::string& text) {
        draft->open_text() += text;
        report_text(draft->pop_text_delta());
      })};
  host_.ask_plugin(
      std::move(question), bind_while_open([this](result<model_answer> answer) {
        if (!answer) {
          const auto code = answer.error().code;
          const bool is_transient = code == error_code::unavailable || code == error_code::restarting;
          return handle_error({is_transient ? provider_error_kind::transient : provider_error_kind::permanent,
                               "failed: " + answer.error().message});
        }
        answer_draft whole;
        whole.blocks = std::move(answer->blocks);
        whole.usage = answer->usage;
        whole.is_truncated = answer->cut_short;
        handle_answer(whole);
      }));
}

void model_call::play_demo(demo_answer answer, std::size_t spoken_bytes) {
  const auto word_end = answer.text.find(' ', spoken_bytes + 1);
  if (word_end != std::string::npos && answer.pause > 0ms) {
    report_text({answer.text.substr(spoken_bytes, word_end - spoken_bytes)});
    const auto next = steady_clock::now() + answer.pause;
    return schedule_step(next, [this, answer = std::move(answer), word_end]() mutable {
      play_demo(std::move(answer), word_end);
    });
  }
  report_end(model_finished{.call = request_.call,
                            .blocks = {answer.call ? block{*answer.call} : block{text_block{answer.text}}},
                            .model = current_->target.name});
}

void model_call::report_text(text_delta delta) {
  if ((delta.text.empty() && !delta.replaces) || request_.purpose == model_purpose::summarize) return;
  text_reported_ = true;
  request_.report(model_text{request_.call, std::move(delta.text),
                             std::exchange(text_is_stale_, false) || delta.replaces});
}

void model_call::report_failure(std::string_view message, bool is_context_overflow) {
  report_end(model_failed{request_.call, valid_utf8(message), is_context_overflow});
}

void model_call::report_end(model_report last) {
  host_.calls_.erase(request_.session);
  request_.report(std::move(last));
}

void model_call::cancel() {
  if (plugin_call_) plugin_call_->request();
  host_.http_.cancel(transfer_);
}

} // namespace holdfast
