#include "app/providers/provider_error.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "messages/text.hpp"

namespace holdfast {
namespace {

constexpr std::size_t max_message_bytes = 600;
constexpr std::size_t max_details_bytes = 8192;
/// Shorter keys are placeholders, such as "ollama", which are also ordinary words.
constexpr std::size_t min_secret_bytes = 7;

/// Providers nest their message in different ways. OpenRouter adds the upstream body as a string.
std::string extract_error_message(json_slice error, int depth = 0) {
  if (error.is_string()) return error.text();
  json_slice inner;
  error.for_each_item([&](json_slice item) { inner = item; });
  for (const auto* key : {"message", "error", "detail", "msg"})
    if (!inner) inner = error[key];
  if (!inner || depth >= 6) return std::string{error.raw()};
  auto message = extract_error_message(inner, depth + 1);
  if (const auto raw = error["metadata"]["raw"]) {
    const auto body = raw.is_string() ? raw.text() : std::string{raw.raw()};
    const auto parsed = json_slice::whole(body);
    message.append(": ").append(
        parsed.is_object() || parsed.is_array() ? extract_error_message(parsed, depth + 1) : body);
  }
  return message;
}

/// Gemini gives the delay only in the body, as `"retryDelay": "12s"`.
std::optional<duration> parse_retry_delay(std::string_view details) {
  const auto key_index = details.find("retrydelay");
  if (key_index == std::string_view::npos) return std::nullopt;
  const auto number =
      details.substr(std::min(details.find_first_not_of("\\\": ", key_index + 10), details.size()));
  double seconds = 0;
  if (std::from_chars(number.begin(), number.end(), seconds).ec != std::errc{} || std::isnan(seconds) ||
      seconds < 0 || seconds > 1e6)
    return std::nullopt;
  return std::chrono::ceil<duration>(std::chrono::duration<double>{seconds});
}

bool mentions_context_overflow(const provider_error& error) {
  return error.mentions(
      {"context_length", "context length", "context window", "context_window", "context size",
       "context limit", "prompt is too long", "prompt too long", "input is too long", "maximum prompt length",
       "prompt exceeds max", "exceeds the maximum number of tokens", "more than max tokens allowed",
       "maximum allowed input length", "model token limit", "reduce the length of the messages"});
}

std::pair<provider_error_kind, std::string_view> classify_error(const provider_error& error) {
  using enum provider_error_kind;
  const auto status = error.status;
  const bool is_rate_limit = status == 429 || error.mentions({"rate_limit", "rate limit"});
  // One request that is above the tokens-per-minute limit never passes, however long it waits.
  if (is_rate_limit ? error.mentions({"request too large"}) : mentions_context_overflow(error))
    return {context_overflow, "cannot take a conversation this long"};
  if (status == 413 || error.mentions({"request_too_large"}))
    return {payload_too_large, "cannot take a request this large"};
  if (status == 402 || error.mentions({"insufficient_quota", "credit balance", "billing_error",
                                       "usage limits", "enforced_spend_limit_reached"}))
    return {permanent, "has no credit or quota left"};
  if (is_rate_limit) return {throttled, "is rate limited"};
  if (status == 401 ||
      error.mentions({"authentication_error", "invalid_api_key", "api_key_invalid", "incorrect api key"}))
    return {permanent, "did not accept the API key"};
  if (status == 403 && error.mentions({"flagged", "moderation"})) return {refusal, "declined to answer"};
  if (status == 403 || error.mentions({"data_residency_mismatch"})) return {permanent, "denied access"};
  // Local servers report what a model or its template cannot read as a server error, and OpenRouter as not
  // found.
  if ((status == 500 && error.mentions({"image", "input is not supported", "jinja", "template"})) ||
      (status == 404 && error.mentions({"support image input"})))
    return {rejected, "refused the request"};
  if (status == 404) return {permanent, "was not found; check the model's id and the provider's baseUrl"};
  if (status >= 300 && status < 400) return {permanent, "has moved; check the provider's baseUrl"};
  if (status == 529 || error.mentions({"overloaded"})) return {throttled, "is overloaded"};
  if ((status == 0 && error.mentions({"invalid_request", "invalid_prompt", "image", "_policy"})) ||
      (status >= 400 && status < 500 && status != 408 && status != 409))
    return {rejected, "refused the request"};
  return {transient, "failed"};
}

provider_error classify_body(std::int64_t status, std::string_view body) {
  provider_error error{.status = static_cast<int>(status >= 300 && status < 600 ? status : 0),
                       .details = lowercase(body.substr(0, max_details_bytes))};
  std::tie(error.kind, error.message) = classify_error(error);
  error.retry_after = parse_retry_delay(error.details);
  return error;
}

} // namespace

bool provider_error::mentions(std::initializer_list<std::string_view> phrases) const {
  return std::ranges::any_of(phrases, [&](auto phrase) { return details.contains(phrase); });
}

provider_error make_provider_error(const incoming_response& response) {
  auto error = classify_body(response.status, response.body);
  error.message += fmt::format(" (HTTP {})", response.status);
  const auto body = trim(response.body);
  const auto parsed = json_slice::whole(body);
  // A proxy's error page says no more than its status.
  if (!body.empty() && !body.starts_with('<'))
    error.message.append(": ").append(parsed.is_object() || parsed.is_array() ? extract_error_message(parsed)
                                                                              : std::string{body});
  if (const auto delay = response.retry_after()) error.retry_after = delay;
  return error;
}

provider_error make_provider_error(const http_failure& failure) {
  using enum provider_error_kind;
  if (failure.partial.status >= 300) return make_provider_error(failure.partial);
  switch (failure.fault) {
    case http_fault::bad_request:
    case http_fault::forbidden:
      return {permanent, "is not set up properly: " + failure.message};
    case http_fault::untrusted:
      return {permanent, "has a certificate that is not trusted: " + failure.message};
    case http_fault::too_large:
      return {permanent, "did not stop: " + failure.message};
    case http_fault::unreachable:
      return {transient, "could not be reached: " + failure.message};
    case http_fault::timed_out:
      return {timeout, "timed out: " + failure.message};
    case http_fault::broken:
      break;
  }
  return {transient, "broke off before its answer was complete: " + failure.message};
}

provider_error make_provider_error(json_slice error) {
  auto classified = classify_body(error["code"].integer().value_or(0), error.raw());
  if (error) classified.message.append(": ").append(extract_error_message(error));
  return classified;
}

std::string redact_secrets(std::string message, std::span<const std::string> secrets) {
  constexpr std::string_view hidden = "[redacted]";
  message = valid_utf8(message);
  for (std::string_view secret : secrets) {
    // A server that quotes a header's value leaves out its scheme.
    if (secret.starts_with("Bearer ")) secret = trim(secret.substr(secret.find(' ')));
    if (secret.size() < min_secret_bytes) continue;
    for (auto at = message.find(secret); at != std::string::npos;
         at = message.find(secret, at + hidden.size()))
      message.replace(at, secret.size(), hidden);
  }
  message.resize(first_bytes(message, max_message_bytes).size());
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  return message;
}

} // namespace holdfast
