// What differs between the model APIs: how a request is written, and what the events of a stream mean.
#pragma once

#include <memory>

#include "app/providers/answer_draft.hpp"
#include "app/providers/model_prompt.hpp"

namespace holdfast {

/// Reads the events of one stream.
class event_decoder {
 public:
  virtual ~event_decoder() = default;
  /// `event` is a JSON object.
  virtual void decode(json_slice event, answer_draft& draft) = 0;
  /// The stream has ended well: adds what was held back.
  virtual void finish(answer_draft& /*draft*/) {}
};

template <class Decoder>
std::unique_ptr<event_decoder> make_decoder(std::string origin) {
  return std::make_unique<Decoder>(std::move(origin));
}

struct model_protocol {
  /// One item of the request's list of tools.
  json::object (*encode_tool)(const tool_spec& tool, json::object schema);
  outgoing_request (*encode)(const model_prompt& prompt);
  /// `origin` goes into the provider blocks.
  std::unique_ptr<event_decoder> (*make_decoder)(std::string origin);
};

extern const model_protocol chat_completions;
extern const model_protocol openai_responses;
extern const model_protocol anthropic_messages;

inline const model_protocol& get_protocol(model_api api) {
  if (api == model_api::anthropic_messages) return anthropic_messages;
  return api == model_api::openai_responses ? openai_responses : chat_completions;
}

} // namespace holdfast
