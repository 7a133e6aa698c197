// The stand-in that answers when no provider is set up.
#pragma once

#include "messages/model.hpp"

namespace holdfast {

struct demo_answer {
  std::string text;
  /// Between its words.
  duration pause{};
  std::optional<tool_call_block> call;
};

/// `run: COMMAND` is answered with a call of `exec`, and then with its result. All else gets a fixed text.
demo_answer answer_as_demo(const call_model& request);

} // namespace holdfast
