#include "app/providers/answer_stream.hpp"

#include "messages/text.hpp"

namespace holdfast {

void answer_stream::feed(std::string_view bytes) {
  if (form_ == body_form::unknown) {
    const auto start = trim(bytes);
    if (start.empty()) return;
    form_ = start.front() == '{' || start.front() == '<' ? body_form::document : body_form::events;
  }
  if (form_ == body_form::document)
    document_.append(bytes);
  else
    parser_.feed(bytes, [this](const server_event& event) { read_event(event); });
}

void answer_stream::read_event(const server_event& event) {
  const auto data = trim(event.data);
  if (is_over() || data.empty() || event.name == "ping") return;
  if (data == "[DONE]") {
    draft.stage = stream_stage::closed;
    return;
  }
  const auto parsed = json_slice::whole(data);
  if (parsed.is_object()) decoder_->decode(parsed, draft);
  if (draft.error || draft.stage != stream_stage::open) return;
  if (event.name == "error")
    draft.error = make_provider_error(parsed);
  else if (!parsed.is_object()) // To pass over it would leave a hole in the answer.
    draft.error = {provider_error_kind::transient,
                   "broke off before its answer was complete: an event was not JSON"};
}

void answer_stream::end(std::optional<provider_error> broken) {
  if (!broken && !is_over()) {
    parser_.finish([this](const server_event& event) { read_event(event); });
    if (const auto document = json_slice::whole(document_); document.is_object())
      decoder_->decode(document, draft);
  }
  if (draft.error) return;
  if (draft.stage == stream_stage::open) {
    if (broken)
      draft.error = std::move(broken);
    else if (form_ == body_form::document)
      draft.error = {provider_error_kind::permanent,
                     "did not answer as a model does; check the provider's baseUrl and api"};
    else
      draft.error = {provider_error_kind::transient, "broke off before its answer was complete"};
  } else {
    decoder_->finish(draft);
  }
}

} // namespace holdfast
