// The messages that every layer above them uses. Instantiating their variants is half of a source's compile
// time.
#pragma once

#include "base.hpp"

#include "messages/events.hpp"
#include "messages/lifecycle.hpp"
#include "messages/log.hpp"
#include "messages/outbound.hpp"
#include "messages/policy.hpp"
#include "messages/text.hpp"

// Clang keeps instantiations in a precompiled header. GCC would make them again for every source.
#ifdef __clang__
namespace holdfast::precompiled {

// Never called. What these use is instantiated once, here.
template <class T>
void copy_and_move(T& value, std::vector<T>& values) {
  values.push_back(value);
  values.push_back(std::move(value));
  value = values.front();
  value = std::move(values.back());
  values = std::vector<T>(values);
}

template <class... Types>
void instantiate() {
  (static_cast<void>(&copy_and_move<Types>), ...);
}

inline void use_common_templates(const session_key& key, call_id id, const std::string& text) {
  instantiate<block, change, entry, gateway_event, model_report, std::string, tool_report, tool_request,
              tool_spec, turn_row, session_protocol::mail>();
  static_cast<void>(
      fmt::format("{} {} {} {} {} {} {}", key, id, text, std::string_view{}, "", 1, text.size()));
  static_cast<void>(from_json<submit>(to_json(submit{})));
  static_cast<void>(
      std::vector{put(turn_row{}), put(entry{}), put(call_row{}), put(journal_row{}), put(handoff_row{})});
}

} // namespace holdfast::precompiled
#endif
