#include "app/providers/attempt_plan.hpp"

namespace holdfast {
namespace {

provider_error classify_response(int status, const std::string& body) {
  return make_provider_error(incoming_response{.status = status, .body = body});
}

TEST(provider_error, has_the_kind_that_the_providers_words_imply) {
  using enum provider_error_kind;
  const std::tuple<int, std::string, provider_error_kind> rows[] = {
      {400, R"({"error":{"code":"context_length_exceeded","message":"Too long"}})", context_overflow},
      {400, R"({"error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}})",
       context_overflow},
      {400, R"({"error":{"message":"the request exceeds the available context size"}})", context_overflow},
      {400, "Prompt exceeds max length", context_overflow},
      {400, "tokens in request more than max tokens allowed", context_overflow},
      {400, "exceeds the maximum allowed input length of 8192", context_overflow},
      {429, "Request too large for gpt-5.4 on tokens per min (TPM): Limit 30000, Requested 40000",
       context_overflow},
      {413, R"({"error":{"message":"Request too large for model","code":"rate_limit_exceeded"}})",
       context_overflow},
      {413, "<html>", payload_too_large},
      {429, "Rate limit reached on tokens per min (TPM): Limit 6000, Used 5034", throttled},
      {429, R"({"error":{"message":"Rate limit reached; reduce the context length"}})", throttled},
      {429, R"({"error":{"code":"insufficient_quota"}})", permanent},
      {429,
       R"({"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}})",
       permanent},
      {401, "", permanent},
      {404, "", permanent},
      {400, R"({"error":{"message":"Invalid image"}})", rejected},
      {500, "this model is missing data required for image input", rejected},
      {500, "Error: Jinja Exception: unexpected role", rejected},
      {404, "No endpoints found that support image input", rejected},
      {408, "", transient},
      {503, "<html>", transient},
      {529, "", throttled}};
  for (const auto& [status, body, kind] : rows)
    EXPECT_EQ(classify_response(status, body).kind, kind) << status << body;
  for (const auto* error :
       {R"({"code":"image_parse_error"})", R"({"code":"invalid_image"})", R"({"code":"bio_policy"})"})
    EXPECT_EQ(make_provider_error(json_slice::whole(error)).kind, rejected) << error;
}

TEST(provider_error, reads_a_retry_delay_from_the_body) {
  EXPECT_EQ(classify_response(429, R"([{"error":{"details":[{"retryDelay": "12s"}]}}])").retry_after, 12s);
  EXPECT_EQ(classify_response(429, R"({"retryDelay":"0.5s"})").retry_after, 500ms);
  EXPECT_EQ(classify_response(429, R"({"retryDelay":"soon"})").retry_after, std::nullopt);
}

TEST(provider_error, names_the_cause_without_the_key) {
  const auto error = classify_response(401, R"([{"error":{"message":"Bad key\nsk-a\/123456"}}])");
  EXPECT_EQ(redact_secrets(error.message, std::vector<std::string>{"Bearer sk-a/123456", "key"}),
            "did not accept the API key (HTTP 401): Bad key [redacted]");
}

TEST(provider_error, shows_the_upstream_error_that_openrouter_wraps) {
  for (const auto* raw : {R"("X")", R"("{\"error\":{\"message\":\"X\"}}")"})
    EXPECT_EQ(
        classify_response(
            400, fmt::format(R"({{"error":{{"message":"Provider returned error","metadata":{{"raw":{}}}}}}})",
                             raw))
            .message,
        "refused the request (HTTP 400): Provider returned error: X");
}

/// Each attempt as "model@milliseconds", when all fail alike.
std::vector<std::string> list_attempts(const std::vector<std::string>& models, const provider_error& error) {
  std::vector<candidate> candidates;
  candidates.reserve(models.size());
  for (const auto& name : models) candidates.push_back({.target = {.name = name}});
  std::vector<std::string> attempts;
  steady_time now;
  while (auto* next = select_candidate(candidates, now)) {
    now = std::max(now, next->not_before);
    attempts.push_back(fmt::format("{}@{}", next->target.name, now.time_since_epoch() / 1ms));
    record_failure(*next, error, now, 0);
  }
  return attempts;
}

TEST(attempt_plan, is_bounded_backs_off_and_tries_a_fallback_before_it_waits) {
  using enum provider_error_kind;
  using testing::ElementsAre;
  EXPECT_THAT(list_attempts({"a"}, {transient}), ElementsAre("a@0", "a@250", "a@750", "a@1750"));
  EXPECT_THAT(list_attempts({"a"}, {throttled, "", 3s}), ElementsAre("a@0", "a@3000", "a@6000", "a@9000"));
  EXPECT_EQ(list_attempts({"a"}, {throttled}).back(), "a@31750");
  EXPECT_THAT(list_attempts({"a", "b"}, {transient, "", 1h}), ElementsAre("a@0", "b@0"));
  EXPECT_THAT(list_attempts({"a", "b"}, {timeout}), ElementsAre("a@0", "b@0", "a@250", "b@250"));
  EXPECT_THAT(list_attempts({"a", "b"}, {permanent}), ElementsAre("a@0", "b@0"));
  EXPECT_THAT(list_attempts({"a"}, {rejected}), ElementsAre("a@0"));
  EXPECT_THAT(list_attempts({"a"}, {empty_answer}), ElementsAre("a@0", "a@0", "a@0"));
}

} // namespace
} // namespace holdfast
