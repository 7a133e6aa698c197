#include "app/scripts/script_worker.hpp"

#include <unistd.h>

#include <fstream>

#include "actors/tools/code_tools.hpp"
#include "app/io/json_fields.hpp"
#include "app/programs/script/protocol.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// Memory can grow by some tens of megabytes in this time.
constexpr duration check_interval = 10ms;
constexpr std::size_t max_message_bytes = 16 * 1024 * 1024;
constexpr std::size_t max_error_bytes = 2000;

child_plan worker_plan(const script_limits& limits) {
  return {
      .program = sibling_program("holdfast-script"),
      // Without a compiler there is no writable code to attack. The collector paces itself by the RAM size.
      .environment = {{"JSC_useJIT", "false"},
                      {"JSC_useWasm", "false"},
                      {"JSC_useConcurrentGC", "false"},
                      {"JSC_numberOfGCMarkers", "1"},
                      {"JSC_forceRAMSize", std::to_string(limits.memory_bytes)},
                      {"TZ", "UTC"}},
      .workdir = "/"};
}

json::object first_message(const run_script& order) {
  const auto functions = function_names(*order.tools);
  json::array tools;
  for (const auto& tool : *order.tools)
    tools.push_back(json::object{{"name", tool.name},
                                 {"function", functions[tools.size()]},
                                 {"description", tool.description},
                                 {"parameters", json::serialize(tool.parameters)}});
  return {{"code", order.code}, {"tools", std::move(tools)}};
}

/// What is resident, less the engine's code, which all workers share.
std::size_t private_bytes(pid_t process) {
  std::size_t size = 0;
  std::size_t resident = 0;
  std::size_t shared = 0;
  std::ifstream{fmt::format("/proc/{}/statm", process)} >> size >> resident >> shared;
  return (resident - shared) * static_cast<std::size_t>(::getpagesize());
}

} // namespace

script_worker::script_worker(asio::io_context& io, blocking_pool& pool, run_script order,
                             script_limits limits, std::function<void()> on_end)
    : id_(order.script),
      report_(std::move(order.report)),
      limits_(limits),
      on_end_(std::move(on_end)),
      process_(io, pool, worker_plan(limits), max_message_bytes, piped_child::parting::kill,
               {[this](std::string_view line) { take(line); },
                [this](const error& end) {
                  if (end.code == error_code::invalid)
                    return fail(script_fault::output_limit, "The script was stopped: " + end.message);
                  log_scope{"code-mode"}.warn("the worker of script {} died. {}", id_, end.message);
                  fail(script_fault::worker_died, "The script's process died. " + end.message);
                }}),
      watchdog_(std::make_shared<asio::steady_timer>(io)) {
  process_.send(json::serialize(first_message(order)));
  start_clock();
}

void script_worker::answer(const answer_script& answer) {
  process_.send(json::serialize(
      json::object{{"ticket", answer.ticket}, {"text", answer.text}, {"isError", answer.is_error}}));
}

void script_worker::resume(sink<script_report> report) {
  report_ = std::move(report);
  time_used_ = {};
  process_.send("{}");
  start_clock();
}

void script_worker::take(std::string_view line) {
  const auto message = parse_json(line).value_or(nullptr);
  const auto kind = enum_named<worker_message>(text_at(message, "kind"));
  if (!kind) return fail(script_fault::worker_died, "The script's process sent something unreadable.");
  switch (*kind) {
    case worker_message::call:
      return report_(script_called{id_, number_at(message, "ticket"), text_at(message, "name"),
                                   text_at(message, "arguments")});
    case worker_message::print:
      return take_output(text_at(message, "text"));
    case worker_message::idle:
      return stop_clock();
    case worker_message::busy:
      return start_clock();
    case worker_message::waiting:
      return stop(script_status::waiting);
    case worker_message::completed:
      return complete(text_at(message, "text"));
    case worker_message::failed:
      return fail(script_fault::script_error, clip_middle(text_at(message, "text"), max_error_bytes));
  }
}

void script_worker::take_output(std::string_view text) {
  output_.append(text).push_back('\n');
  if (output_.size() > limits_.output_bytes) fail_for_output();
}

void script_worker::complete(std::string value) {
  if (output_.size() + value.size() > limits_.output_bytes) return fail_for_output();
  stop(script_status::completed, std::move(value));
}

void script_worker::fail_for_output() {
  output_.resize(first_bytes(output_, limits_.output_bytes).size());
  fail(script_fault::output_limit,
       fmt::format("The script printed and returned more than {} bytes.", limits_.output_bytes));
}

void script_worker::fail(script_fault fault, std::string error) {
  stop(script_status::failed, std::move(error), fault);
}

void script_worker::stop(script_status status, std::string text, script_fault fault) {
  stop_clock();
  if (output_.ends_with('\n')) output_.pop_back();
  report_(script_stopped{id_, status, std::move(text), fault, std::exchange(output_, {})});
  if (status != script_status::waiting) std::exchange(on_end_, {})();
}

void script_worker::start_clock() {
  if (!busy_since_) busy_since_ = std::chrono::steady_clock::now();
  watch();
}

void script_worker::stop_clock() {
  if (busy_since_) time_used_ += std::chrono::steady_clock::now() - *std::exchange(busy_since_, std::nullopt);
}

/// Not cancelled when the script turns idle, or many short bursts would never be looked at.
void script_worker::watch() {
  if (std::exchange(watching_, true)) return;
  watchdog_->expires_after(check_interval);
  watchdog_->async_wait([this, alive = std::weak_ptr{watchdog_}](auto) {
    if (!alive.expired()) check_limits();
  });
}

void script_worker::check_limits() {
  watching_ = false;
  const bool busy = busy_since_.has_value();
  stop_clock();
  if (private_bytes(process_.pid()) > limits_.memory_bytes)
    return fail(script_fault::memory_limit,
                fmt::format("The script used more than {} bytes of memory.", limits_.memory_bytes));
  if (time_used_ > limits_.time)
    return fail(script_fault::timeout,
                fmt::format("The script ran for more than {} ms.", limits_.time.count()));
  if (busy) start_clock();
}

} // namespace holdfast
