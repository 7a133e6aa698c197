// One script: the globals that it gets, and the event loop that runs it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "app/programs/script/engine.hpp"
#include "app/programs/script/gateway_link.hpp"

namespace holdfast {

class script {
 public:
  script(js_engine& engine, gateway_link& gateway, const json::array& tools);

  /// Returns when it has told the gateway how the script ended.
  void run(std::string_view code);

 private:
  struct listed_tool {
    /// Its name and description in lower case.
    std::string words;
    js_value function;
  };
  struct timer {
    std::int64_t id;
    /// The callback, then its arguments.
    std::vector<js_value> call;
  };

  void define_output();
  void define_timers();
  void define_tools(const json::array& tools);
  void define_catalog();

  js_value call_tool(const std::string& name, js_value arguments);
  js_value search(const std::string& query, std::size_t limit) const;
  js_engine::deferred kept_promise();
  void settle(const js_engine::deferred& promise, js_value value, bool is_error);

  void begin(std::string_view code);
  void fail(js_value thrown);
  /// Waits for one event and handles it. False once the script has completed.
  bool take_event();
  void park();
  void fire_timer();

  js_engine& engine_;
  gateway_link& gateway_;
  std::vector<listed_tool> tools_;

  std::int64_t last_number_{};
  std::deque<json::object> unsent_calls_;
  /// By ticket, sent or not.
  std::map<std::int64_t, js_engine::deferred> open_calls_;
  std::vector<js_engine::deferred> yields_;
  std::multimap<std::chrono::steady_clock::time_point, timer> timers_;

  std::optional<std::string> value_;
  std::optional<std::string> error_;
};

} // namespace holdfast
