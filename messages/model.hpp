#pragma once

#include <string>
#include <variant>
#include <vector>

#include "messages/tool.hpp"

namespace holdfast {

/// More of the answer.
struct model_text {
  call_id call;
  std::string text;
  /// The stream was retried: `text` replaces all that came before.
  bool replace{};
};

/// The whole answer, with any text that no `model_text` carried.
struct model_finished {
  call_id call;
  std::vector<block> blocks;
  std::optional<token_usage> usage;
  /// `provider/id` of the model that answered.
  std::string model;
  /// It stopped at its output limit.
  bool cut_short{};
  std::optional<request_record> request;
};

/// Retries and fallbacks are used up.
struct model_failed {
  call_id call;
  /// For the user. It names the cause and holds no secret.
  std::string message;
  bool context_overflow{};
};

using model_report = std::variant<model_text, model_finished, model_failed>;

enum class model_purpose { answer, summarize };

/// A session has one call at a time: a new one cancels the one before.
struct call_model {
  call_id call;
  session_key session;
  run_id run;
  model_purpose purpose{};
  turn_options options;
  delivery_claim claim;
  /// Every tool call in it is followed by its result.
  std::vector<shared_entry> context;
  /// Never null.
  tool_list tools;
  sink<model_report> report;
  /// The turn has already said something, so an empty answer ends it and is not retried.
  bool accepts_empty_answer{};
  /// A rejection that no repair explains is reported as a context overflow.
  bool compacts_on_rejection{};
};

struct cancel_model {
  session_key session;
};

using model_request = std::variant<call_model, cancel_model>;

} // namespace holdfast
