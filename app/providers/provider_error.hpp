// Why one attempt to get an answer failed.
#pragma once

#include <span>

#include "app/net/http_client.hpp"
#include "app/providers/json_slice.hpp"

namespace holdfast {

enum class provider_error_kind {
  transient,         // the same request may work in a moment
  throttled,         // likewise, but a rate limit or an overload can last a minute
  timeout,           // likewise, but each attempt costs the whole timeout
  permanent,         // only another model can help
  rejected,          // something in the request; a repaired one may pass
  refusal,           // the model or a content filter declined
  payload_too_large, // HTTP 413: the attachments, or else the conversation
  context_overflow,  // the conversation is too long for the model
  empty_answer,      //
  tool_call_as_text  // the server did not parse the model's call
};

struct provider_error {
  provider_error_kind kind{};
  /// Completes a sentence that starts with the model's name. It may quote a secret.
  std::string message;
  std::optional<duration> retry_after;
  /// Zero if there was no response, or if the error came inside a stream without a code.
  int status{};
  /// The whole error in lower case, with its codes and parameter names.
  std::string details;

  bool mentions(std::initializer_list<std::string_view> phrases) const;
};

/// For a status other than 2xx.
provider_error make_provider_error(const incoming_response& response);
provider_error make_provider_error(const http_failure& failure);
/// For an error object inside a stream.
provider_error make_provider_error(json_slice error);

/// Makes a message safe to store and show: no secret, valid UTF-8, one short line.
std::string redact_secrets(std::string message, std::span<const std::string> secrets);

} // namespace holdfast
