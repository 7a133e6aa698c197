#include "app/programs/script/script.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

namespace holdfast {

namespace {

/// The rest wait here, where they count against the script's memory and not the gateway's.
constexpr std::size_t max_calls_sent = 16;
constexpr double default_search_limit = 8;
constexpr double longest_delay_ms = 1e9;

using arguments = js_engine::arguments;

std::string in_lower_case(std::string text) {
  for (auto& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::string text_of(const json::value& from, std::string_view key) {
  return std::string{from.at(key).as_string()};
}

} // namespace

script::script(js_engine& engine, gateway_link& gateway, const json::array& tools)
    : engine_(engine), gateway_(gateway) {
  define_output();
  define_timers();
  define_catalog();
  define_tools(tools);
  engine_.set(engine_.global(), "yield_control", engine_.function([this](const arguments&) {
    return yields_.emplace_back(kept_promise()).promise;
  }));
}

void script::define_output() {
  const auto print = [this](const std::string& text) {
    gateway_link::send(worker_message::print, {{"text", text}});
    return engine_.undefined();
  };
  auto* print_all = engine_.function([this, print](const arguments& values) {
    std::vector<std::string> parts;
    for (const auto* value : values.given) parts.push_back(engine_.to_text(value));
    return print(fmt::format("{}", fmt::join(parts, " ")));
  });
  engine_.set(engine_.global(), "text", print_all);
  engine_.set(engine_.global(), "json", engine_.function([this, print](const arguments& values) {
    return print(engine_.to_json(values[0]));
  }));
  auto* console = engine_.object();
  for (const auto* level : {"log", "info", "warn", "error", "debug"}) engine_.set(console, level, print_all);
  engine_.set(engine_.global(), "console", console);
}

void script::define_timers() {
  engine_.set(engine_.global(), "setTimeout", engine_.function([this](const arguments& values) {
    const double asked = engine_.to_number(values[1]);
    const std::chrono::milliseconds delay{
        asked > 0 ? static_cast<std::int64_t>(std::min(asked, longest_delay_ms)) : 0};
    timer next{++last_number_, {values[0]}};
    if (values.given.size() > 2)
      next.call.insert(next.call.end(), values.given.begin() + 2, values.given.end());
    for (const auto* value : next.call) engine_.keep(value);
    timers_.emplace(std::chrono::steady_clock::now() + delay, std::move(next));
    return engine_.number(static_cast<double>(last_number_));
  }));
  engine_.set(engine_.global(), "clearTimeout", engine_.function([this](const arguments& values) {
    const auto found = std::ranges::find(timers_, engine_.to_number(values[0]), [](const auto& item) {
      return static_cast<double>(item.second.id);
    });
    if (found == timers_.end()) return engine_.undefined();
    for (const auto* value : found->second.call) engine_.let_go(value);
    timers_.erase(found);
    return engine_.undefined();
  }));
}

void script::define_tools(const json::array& tools) {
  auto* by_name = engine_.object();
  engine_.set(engine_.global(), "tools", by_name);
  for (const auto& tool : tools) {
    const auto name = text_of(tool, "name");
    const auto identifier = text_of(tool, "function");
    auto* function =
        engine_.function([this, name](const arguments& values) { return call_tool(name, values[0]); });
    engine_.keep(function);
    // The same facts on the function and in its JSON, so that a script can return what it has found.
    auto* facts = engine_.object();
    engine_.keep(facts);
    const auto* parameters = engine_.from_json(text_of(tool, "parameters"));
    for (auto* target : {function, facts}) {
      engine_.set(target, "callableName", engine_.string(identifier));
      engine_.set(target, "description", engine_.string(text_of(tool, "description")));
      engine_.set(target, "parameters", parameters);
    }
    engine_.set(function, "toJSON", engine_.function([facts](const arguments&) { return facts; }));
    engine_.set(by_name, name, function);
    engine_.set(engine_.global(), identifier, function);
    tools_.push_back(
        {in_lower_case(fmt::format("{} {} {}", name, identifier, text_of(tool, "description"))), function});
  }
}

void script::define_catalog() {
  auto* catalog = engine_.object();
  engine_.set(engine_.global(), "catalog", catalog);
  engine_.set(catalog, "all",
              engine_.function([this](const arguments&) { return search("", tools_.size()); }));
  engine_.set(catalog, "search", engine_.function([this](const arguments& values) {
    const double limit = engine_.to_number(engine_.get(values[1], "limit"));
    return search(engine_.to_text(values[0]),
                  static_cast<std::size_t>(limit >= 1 ? std::min(limit, 1e6) : default_search_limit));
  }));
}

js_value script::search(const std::string& query, std::size_t limit) const {
  // More words first, and then the earliest match, which is one in the name if there is any.
  std::multimap<std::pair<int, std::size_t>, js_value> ranked;
  for (const auto& tool : tools_) {
    int asked = 0;
    int missing = 0;
    auto earliest = std::string::npos;
    std::istringstream words{in_lower_case(query)};
    for (std::string word; words >> word; ++asked) {
      const auto place = tool.words.find(word);
      if (place == std::string::npos) ++missing;
      earliest = std::min(earliest, place);
    }
    if (asked == 0 || missing < asked) ranked.emplace(std::pair{missing, earliest}, tool.function);
  }
  std::vector<js_value> best;
  for (const auto& [rank, function] : ranked)
    if (best.size() < limit) best.push_back(function);
  return engine_.array(best);
}

js_value script::call_tool(const std::string& name, js_value arguments) {
  auto encoded = engine_.to_json(arguments);
  const auto ticket = ++last_number_;
  const auto promise = open_calls_[ticket] = kept_promise();
  unsent_calls_.push_back({{"ticket", ticket}, {"name", name}, {"arguments", encoded}});
  return promise.promise;
}

js_engine::deferred script::kept_promise() {
  const auto made = engine_.promise();
  engine_.keep(made.resolve);
  engine_.keep(made.reject);
  return made;
}

void script::settle(const js_engine::deferred& promise, js_value value, bool is_error) {
  engine_.call(is_error ? promise.reject : promise.resolve, {&value, 1});
  engine_.let_go(promise.resolve);
  engine_.let_go(promise.reject);
}

void script::run(std::string_view code) {
  try {
    begin(code);
    while (!error_ && take_event()) {
    }
  } catch (const js_exception& exception) {
    fail(exception.value);
  }
  gateway_link::send(error_ ? worker_message::failed : worker_message::completed,
                     {{"text", error_ ? *error_ : *value_}});
}

void script::begin(std::string_view code) {
  const std::array<js_value, 2> handlers{engine_.function([this](const arguments& values) {
                                           try {
                                             value_ = engine_.to_json(values[0]);
                                           } catch (const js_exception& exception) {
                                             fail(exception.value);
                                           }
                                           return engine_.undefined();
                                         }),
                                         engine_.function([this](const arguments& values) {
                                           fail(values[0]);
                                           return engine_.undefined();
                                         })};
  // The code starts on the first line, so that errors give its own line numbers.
  const auto* outcome = engine_.evaluate(fmt::format("(async () => {{{}\n}})()", code));
  engine_.call(engine_.get(outcome, "then"), handlers, const_cast<js_object>(outcome));
}

void script::fail(js_value thrown) {
  error_ = engine_.to_text(thrown);
  if (const double line = engine_.to_number(engine_.get(thrown, "line")); line >= 1)
    *error_ += fmt::format(" (line {})", line);
}

bool script::take_event() {
  for (; !unsent_calls_.empty() && open_calls_.size() - unsent_calls_.size() < max_calls_sent;
       unsent_calls_.pop_front())
    gateway_link::send(worker_message::call, std::move(unsent_calls_.front()));
  const bool waits_for_tool = !open_calls_.empty();
  if (!waits_for_tool) {
    if (value_) return false;
    if (!yields_.empty()) {
      park();
      return true;
    }
    if (timers_.empty())
      throw js_exception{engine_.string("The script awaits a promise that nothing can settle.")};
  }
  if (waits_for_tool) gateway_link::send(worker_message::idle);
  const auto answer = gateway_.receive(timers_.empty() ? gateway_link::deadline{} : timers_.begin()->first);
  if (waits_for_tool) gateway_link::send(worker_message::busy);
  if (!answer) {
    fire_timer();
    return true;
  }
  const bool is_error = answer->at("isError").as_bool();
  const std::string_view text = answer->at("text").as_string();
  const auto call = open_calls_.extract(answer->at("ticket").as_int64());
  settle(call.mapped(), is_error ? engine_.error(text) : engine_.string(text), is_error);
  return true;
}

void script::park() {
  gateway_link::send(worker_message::waiting);
  gateway_.receive();
  for (const auto& promise : std::exchange(yields_, {})) settle(promise, engine_.undefined(), false);
}

void script::fire_timer() {
  const auto due = timers_.extract(timers_.begin());
  const auto& call = due.mapped().call;
  engine_.call(call.front(), std::span{call}.subspan(1));
  for (const auto* value : call) engine_.let_go(value);
}

} // namespace holdfast
