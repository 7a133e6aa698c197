#include "test/unit/providers/request_fixture.hpp"
#include "test/unit/providers/request_validators.hpp"

namespace holdfast {
namespace {

/// Grows a transcript as sessions, crashes, imports and careless models do.
class transcript_generator : public request_fixture {
 public:
  explicit transcript_generator(unsigned seed) : random_(seed) {
    for (const auto* schema :
         {R"({"properties":{"mode":{"enum":["a"]},"list":{"type":"array"},"any":{},"Date<":{}}})",
          R"({"type":"object","oneOf":[{"properties":{"a":{"type":"string"}}},{"properties":{"a":{}}}]})",
          R"({"properties":{"a":{"type":"object","anyOf":[{"required":["b"]}]}}})"})
      tools.push_back(
          {.name = fmt::format("s__t{}", tools.size()), .parameters = json::parse(schema).as_object()});
    switch_model();
  }

  const provider_family& get_family() const { return *family_; }

  /// Returns whether the next request should start with the last one.
  bool apply_random_event() {
    switch (draw_below(14)) {
      case 0:
        switch_model();
        return false;
      case 1:
        compact_context();
        return false;
      case 2:
        append_guidance("The user aborted the previous turn.");
        break;
      case 3:
        append_entry(speaker::assistant, provenance::notice, {text_block{"Please resend your request."}});
        break;
      case 4:
        append_entry(speaker::system, provenance::announcement, {text_block{draw_text()}},
                     1min * last_position);
        break;
      case 5:
        append_entry(speaker::user, provenance::input, {text_block{draw_text()}, draw_attachment()});
        break;
      case 6:
        // An import can leave a result without its call.
        append_input("hi");
        append_result("orphan", draw_text());
        break;
      case 7:
        append_entry(speaker::assistant, provenance::hook, {text_block{draw_text()}});
        break;
      case 8:
      case 9:
        append_input(draw_text(), 1min * last_position);
        break;
      default:
        return append_step();
    }
    return true;
  }

 private:
  std::size_t draw_below(std::size_t limit) { return random_() % limit; }

  std::string draw_text() {
    return std::array{"", " \n", "plain", "\"quoted\" \\ é 😀", "two\nlines"}.at(draw_below(5));
  }

  block draw_attachment() {
    const auto digest = fmt::format("digest{}", last_position);
    if (draw_below(2) == 0) return make_image(digest);
    attachments[digest] = {
        std::array{attachment_form::pdf, attachment_form::text, attachment_form::left_out}.at(draw_below(3)),
        "data"};
    return attachment_block{digest, "a \"b\".pdf", "application/pdf", 4};
  }

  block make_reasoning_block() const {
    if (family_->api == model_api::anthropic_messages)
      return make_provider_block(R"({"type":"thinking","thinking":"","signature":"S"})");
    if (family_->api == model_api::openai_responses)
      return make_provider_block(R"({"type":"reasoning","encrypted_content":"E"})");
    return make_provider_block(R"("reasoning_content":"R")");
  }

  void switch_model() {
    family_ = &list_provider_families().at(draw_below(list_provider_families().size()));
    select_model(family_->model, family_->api);
    thinking = static_cast<thinking_level>(draw_below(8));
  }

  void compact_context() {
    context.erase(context.begin(),
                  context.begin() + static_cast<std::ptrdiff_t>(draw_below(context.size() + 1)));
    append_entry(speaker::system, provenance::summary, {text_block{"so far"}});
    std::ranges::rotate(context, context.end() - 1);
    updates.clear();
  }

  std::string draw_call_id() {
    // A server that limits ids does not write longer ones itself.
    if (family_->call_id_pattern == ".+" && draw_below(4) == 0) return std::string(83, 'x');
    return std::array{"call_0", "functions.ls:0", "abcDEF123", "toolu_01A", "a|b"}.at(draw_below(5));
  }

  bool append_step() {
    std::vector<block> blocks;
    if (draw_below(2) == 0) blocks.push_back(make_reasoning_block());
    blocks.emplace_back(text_block{draw_text()});
    std::vector<std::string> call_ids(draw_below(4));
    for (auto& id : call_ids) {
      id = draw_call_id();
      blocks.emplace_back(
          tool_call_block{id, std::array{"ls", "functions.ls", " a b\"", "é"}.at(draw_below(4)),
                          std::array{"{}", R"({"a":"\n"})", "{cut", "[]", ""}.at(draw_below(5))});
    }
    const bool updates_prompt = draw_below(6) == 0;
    if (updates_prompt) updates.push_back({context.size(), "MEMORY.md has changed."});
    auto& answer = append_answer(std::move(blocks));
    const bool was_repaired = draw_below(8) == 0;
    if (was_repaired)
      answer.request =
          request_record{.omits_earlier_reasoning = true,
                         .rejected_from_position = static_cast<std::int64_t>(draw_below(last_position)),
                         .retry_instruction = "Write your answer now."};
    std::ranges::shuffle(call_ids, random_);
    for (const auto& id : call_ids) {
      if (draw_below(8) == 0) continue;
      auto& result = append_result(id, draw_text(), draw_below(3) == 0);
      if (draw_below(6) == 0) result.blocks.push_back(draw_attachment());
    }
    return !was_repaired && !updates_prompt;
  }

  std::mt19937 random_;
  const provider_family* family_{};
};

/// Without the last, which later entries may join, and which has Anthropic's cache mark.
json::array list_complete_messages(const json::value& body) {
  auto messages = (body.as_object().contains("input") ? body.at("input") : body.at("messages")).as_array();
  messages.pop_back();
  return messages;
}

TEST(random_transcripts, are_valid_for_every_family_and_keep_their_prefix) {
  std::set<std::string> tested_models;
  for (unsigned seed = 1; seed <= 150; ++seed) {
    transcript_generator generator{seed};
    json::array earlier_messages;
    for (int step = 0; step < 24; ++step) {
      const bool keeps_prefix = generator.apply_random_event();
      const auto body = generator.parse_body();
      ASSERT_NO_THROW(validate_request(generator.get_family(), body)) << "seed " << seed << ": " << body;
      auto messages = list_complete_messages(body);
      ASSERT_TRUE(!keeps_prefix || std::ranges::starts_with(messages, earlier_messages))
          << "seed " << seed << ": " << body;
      earlier_messages = std::move(messages);
      tested_models.insert(generator.target.name);
    }
  }
  EXPECT_EQ(tested_models.size(), list_provider_families().size());
}

TEST(random_transcripts, fail_each_strict_validator_under_the_default_profile) {
  for (const auto& family : list_provider_families()) {
    if (family.api != model_api::openai_completions ||
        (family.allows_pdf && family.call_id_pattern.starts_with('.')))
      continue;
    bool was_rejected = false;
    for (unsigned seed = 1; seed <= 50 && !was_rejected; ++seed) {
      transcript_generator generator{seed};
      for (int step = 0; step < 24; ++step) generator.apply_random_event();
      generator.select_model("unknown/model");
      try {
        validate_request(family, generator.parse_body());
      } catch (const std::runtime_error&) {
        was_rejected = true;
      }
    }
    EXPECT_TRUE(was_rejected) << family.model;
  }
}

} // namespace
} // namespace holdfast
