#include "app/tools/tool_host.hpp"

#include <boost/asio/post.hpp>

#include "actors/tools/code_tools.hpp"
#include "actors/tools/inner_tools.hpp"
#include "app/tools/tool_text.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// `run` and `settle` wait for the same outcome, so they share a key.
using work_key = std::pair<call_id, tool_operation>;

work_key key_for(const tool_request& request) {
  return {request.call.id,
          request.operation == tool_operation::settle ? tool_operation::run : request.operation};
}

template <class Named>
const std::string& handler_of(const Named& named) {
  return named.handler.empty() ? named.name : named.handler;
}

bool is_inner(const std::string& handler) {
  return is_script_control(handler) ||
         std::ranges::any_of(inner_tools(), [&](const auto& spec) { return handler_of(spec) == handler; });
}

/// What to report when the tool cannot. A call that may have begun earlier must not pass for a failed one.
tool_report breakdown(const tool_request& request, const std::string& reason) {
  switch (request.operation) {
    case tool_operation::prepare:
    case tool_operation::run:
      return tool_finished{request.call.id, valid_utf8(reason), true};
    case tool_operation::settle:
    case tool_operation::watch:
      return tool_unknown{request.call.id, valid_utf8(reason)};
    case tool_operation::stop:
    case tool_operation::release:
      break;
  }
  return tool_released{request.call.id};
}

} // namespace

struct tool_call::state {
  state(std::weak_ptr<tool_host::core> owner, tool_request asked)
      : host(std::move(owner)), request(std::move(asked)) {}
  ~state() {
    if (!ended) end(breakdown(request, "The tool ended without a result."));
  }
  void end(tool_report report);

  std::weak_ptr<tool_host::core> host;
  tool_request request;
  std::atomic<bool> ended{false};
};

struct tool_host::core : std::enable_shared_from_this<core> {
  struct offered {
    std::string source;
    std::shared_ptr<const tool> actions;
  };
  struct work {
    sink<tool_report> report;
    std::function<void()> cancel;
    bool stopped{};
  };
  using shared_call = std::shared_ptr<tool_call::state>;

  explicit core(boost::asio::io_context& context) : io(context) {}

  std::shared_ptr<const tool> find(const call_row& call) const {
    const auto found = tools.find(handler_of(call));
    return found == tools.end() ? nullptr : found->second.actions;
  }

  void serve(tool_request request) {
    if (request.operation == tool_operation::stop) return stop(request.call);
    const auto [place, fresh] = under_way.try_emplace(key_for(request));
    place->second.report = std::move(request.report);
    if (!fresh) return;
    if (request.operation == tool_operation::release) cancel_work(request.call.id);

    const auto call = std::make_shared<tool_call::state>(weak_from_this(), std::move(request));
    if (call->request.operation != tool_operation::prepare || !hooks.before) return begin(call);
    guarded(call, [&] {
      hooks.before(call->request.call, [call](std::optional<std::string> refusal) {
        if (refusal) return tool_call{call}.fail(std::move(*refusal));
        if (const auto host = call->host.lock()) boost::asio::post(host->io, [call] { resume(call); });
      });
    });
  }

  static void resume(const shared_call& call) {
    if (const auto host = call->host.lock()) host->begin(call);
  }

  void begin(const shared_call& call) {
    const auto& request = call->request;
    const auto actions = find(request.call);
    if (const auto* action = actions ? action_for(*actions, request.operation) : nullptr; action && *action)
      return guarded(call, [&] { (*action)(tool_call{call}); });
    if (request.operation == tool_operation::prepare && (actions || is_inner(handler_of(request.call))))
      return call->end(tool_prepared{request.call.id});
    call->end(
        breakdown(request, fmt::format(fmt::runtime(actions ? "The tool {} cannot tell what became of it."
                                                            : "The tool {} is no longer available."),
                                       request.call.name)));
  }

  static const tool::action* action_for(const tool& actions, tool_operation operation) {
    switch (operation) {
      case tool_operation::prepare:
        return &actions.prepare;
      case tool_operation::run:
        return &actions.run;
      case tool_operation::settle:
        return &actions.settle;
      case tool_operation::watch:
        return &actions.watch;
      case tool_operation::release:
        return &actions.release;
      case tool_operation::stop:
        break;
    }
    return nullptr;
  }

  /// Returns why `step` threw, if it did.
  static std::optional<std::string> attempt(const std::function<void()>& step) {
    std::string reason = "an unknown exception";
    try {
      step();
      return std::nullopt;
    } catch (const std::exception& fault) {
      reason = fault.what();
    } catch (...) { // NOLINT(bugprone-empty-catch): reported below
    }
    log_scope{"tools"}.error("a tool threw: {}", reason);
    return reason;
  }

  static void guarded(const shared_call& call, const std::function<void()>& step) {
    if (const auto reason = attempt(step)) call->end(breakdown(call->request, "The tool failed: " + *reason));
  }

  void cancel_work(call_id id) {
    for (const auto operation : {tool_operation::prepare, tool_operation::run, tool_operation::watch}) {
      const auto found = under_way.find({id, operation});
      if (found == under_way.end()) continue;
      found->second.stopped = true;
      if (const auto cancel = std::exchange(found->second.cancel, {})) attempt(cancel);
    }
  }

  void stop(const call_row& call) {
    cancel_work(call.id);
    if (const auto actions = find(call); actions && actions->stop) attempt([&] { actions->stop(call.id); });
  }

  void conclude(const tool_request& request, tool_report report) {
    const auto key = key_for(request);
    auto* outcome = std::get_if<tool_finished>(&report);
    if (!outcome || key.second != tool_operation::run || !hooks.after) return deliver(key, std::move(report));
    const auto pass_on = [weak = weak_from_this(), key](tool_finished changed) {
      changed.call = key.first;
      changed.text = valid_utf8(changed.text);
      on_host(weak, [key, changed = std::move(changed)](core& host) { host.deliver(key, changed); });
    };
    if (attempt([&] { hooks.after(request.call, *outcome, pass_on); })) deliver(key, std::move(report));
  }

  void deliver(const work_key& key, tool_report report) {
    if (const auto ended = under_way.extract(key); ended && ended.mapped().report)
      ended.mapped().report(std::move(report));
  }

  /// Always later, so that no report re-enters the code that makes it.
  template <class Step>
  static void on_host(const std::weak_ptr<core>& weak, Step step) {
    if (const auto host = weak.lock())
      boost::asio::post(host->io, [weak, step = std::move(step)]() mutable {
        if (const auto alive = weak.lock()) step(*alive);
      });
  }

  boost::asio::io_context& io;
  std::map<std::string, offered> tools;
  std::map<work_key, work> under_way;
  /// Null when it must be built anew.
  tool_list catalog;
  std::vector<std::function<void()>> listeners;
  tool_hooks hooks;
};

void tool_call::state::end(tool_report report) {
  if (ended.exchange(true)) return;
  tool_host::core::on_host(host,
                           [asked = request, report = std::move(report)](tool_host::core& owner) mutable {
                             owner.conclude(asked, std::move(report));
                           });
}

const call_row& tool_call::row() const {
  return state_->request.call;
}

const delivery_claim& tool_call::claim() const {
  return state_->request.claim;
}

bool tool_call::may_restart() const {
  return state_->request.may_restart;
}

void tool_call::progress(std::string_view text) const {
  if (state_->ended) return;
  tool_host::core::on_host(state_->host, [key = key_for(state_->request),
                                          shown = valid_utf8(text)](tool_host::core& host) mutable {
    if (const auto found = host.under_way.find(key); found != host.under_way.end() && found->second.report)
      found->second.report(tool_progress{key.first, std::move(shown)});
  });
}

void tool_call::finish(tool_finished outcome) const {
  outcome.call = row().id;
  outcome.text = decode_tool_text(std::move(outcome.text));
  state_->end(std::move(outcome));
}

void tool_call::unknown(std::string reason) const {
  reason = valid_utf8(reason);
  state_->end(tool_unknown{row().id, std::move(reason)});
}

void tool_call::prepared(std::string evidence) const {
  state_->end(tool_prepared{row().id, std::move(evidence)});
}

void tool_call::released() const {
  state_->end(tool_released{row().id});
}

void tool_call::on_stop(std::function<void()> cancel) const {
  const auto host = state_->host.lock();
  if (!host || state_->ended) return;
  auto& work = host->under_way.at(key_for(state_->request));
  if (work.stopped) return cancel();
  work.cancel = std::move(cancel);
}

json::object tool_schema(std::string_view text) {
  return json::parse(text).as_object();
}

tool_host::tool_host(boost::asio::io_context& io) : core_(std::make_shared<core>(io)) {}

tool_host::~tool_host() = default;

sink<tool_request> tool_host::requests() const {
  return [weak = std::weak_ptr{core_}](tool_request request) {
    core::on_host(weak,
                  [request = std::move(request)](core& host) mutable { host.serve(std::move(request)); });
  };
}

void tool_host::offer(const std::string& source, std::vector<tool> tools) {
  std::erase_if(core_->tools, [&](const auto& known) { return known.second.source == source; });
  for (auto& one : tools) {
    auto handler = handler_of(one.spec);
    if (is_inner(handler) || core_->tools.contains(handler))
      log_scope{"tools"}.warn("the tool {} of {} is left out: its name is taken", handler, source);
    else
      core_->tools.emplace(std::move(handler), core::offered{source, std::make_shared<tool>(std::move(one))});
  }
  core_->catalog = nullptr;
  for (const auto& listener : core_->listeners) listener();
}

tool_list tool_host::catalog() const {
  if (core_->catalog) return core_->catalog;
  auto specs = inner_tools();
  for (const auto& [handler, known] : core_->tools) specs.push_back(known.actions->spec);
  std::ranges::sort(specs, {}, [](const tool_spec& spec) { return std::tie(spec.name, spec.handler); });
  return core_->catalog = std::make_shared<const std::vector<tool_spec>>(std::move(specs));
}

void tool_host::on_catalog_change(std::function<void()> listener) {
  core_->listeners.push_back(std::move(listener));
}

void tool_host::set_hooks(tool_hooks hooks) {
  core_->hooks = std::move(hooks);
}

} // namespace holdfast
