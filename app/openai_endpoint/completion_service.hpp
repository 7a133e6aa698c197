#pragma once

#include <unordered_map>

#include "app/gateway/context.hpp"
#include "app/openai_endpoint/completion_response.hpp"

namespace holdfast {

/// Runs each chat completion as one durable turn, and passes the turn's events to its responses.
class completion_service {
 public:
  explicit completion_service(gateway_context& gateway) : gateway_(gateway) {}

  void run_turn(completion_request parsed, const std::shared_ptr<web_exchange>& exchange);
  void on_event(const gateway_event& event);

 private:
  using shared_request = std::shared_ptr<completion_request>;
  using shared_response = std::shared_ptr<completion_response>;

  /// A copy, because a write can reveal that a client has disconnected.
  std::vector<shared_response> get_subscribers(const run_id& run) const;
  shared_response subscribe_response(const shared_request& request,
                                     const std::shared_ptr<web_exchange>& exchange);
  /// False if it was not subscribed.
  bool unsubscribe_response(const run_id& run, const shared_response& response);
  void reject_request(const run_id& run, const shared_response& response, const error& reason);
  void import_history(const shared_request& request, const shared_response& response);
  void start_run(const shared_request& request, const shared_response& response);
  void replay_ended_turn(const turn_row& turn, const shared_response& response);

  gateway_context& gateway_;
  std::unordered_map<run_id, std::vector<shared_response>> subscribers_;
};

} // namespace holdfast
