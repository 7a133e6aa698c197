// What reaches the user of the texts that models really write.
#include <gmock/gmock.h>

#include "actors/session/silence_token.hpp"
#include "actors/tools/argument_parser.hpp"
#include "actors/tools/inner_tools.hpp"
#include "messages/outbound.hpp"
#include "messages/text.hpp"
#include "test/support/session_rig.hpp"

namespace holdfast {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct chat_session : session_rig {
  explicit chat_session(std::string key = "agent:main:chat:direct:1") : session_rig(std::move(key)) {
    auto tools = inner_tools();
    tools.push_back({.name = "read", .effect = effect_class::replay_safe});
    offer(std::move(tools));
    config.channels = {"chat"};
    claim = {.source = turn_source::channel,
             .owner = true,
             .mode = reply_mode::automatic,
             .route = chat_route{"chat", "1"}};
  }

  void read_after_text(std::string text) {
    answer({text_block{std::move(text)}, tool_call_block{"", "read", "{}"}});
    feed(tool_finished{acted<tool_request>().at(0).call.id});
  }

  void send_after_text(std::string text, const std::string& message) {
    answer({text_block{std::move(text)},
            tool_call_block{"", "message",
                            json::serialize(json::object{{"action", "send"}, {"message", message}})}});
    feed(send_settled{state.calls.at(0).row.id, send_outcome::delivered});
  }

  std::vector<std::string> list_sent_texts() {
    std::vector<std::string> texts;
    for (const auto& message : handed_to<outbound>(outbox_for(*claim.route))) texts.push_back(message.text);
    return texts;
  }
};

TEST(session_answers, the_silence_token_never_reaches_the_chat_or_a_watcher) {
  const std::pair<std::string, std::string> rows[] = {
      {"NO_REPLY", ""},
      {" **no_reply**.\n", ""},
      {"`NO\\_REPLY`", ""},
      {"The backup is complete.\n\nNO_REPLY", "The backup is complete."},
      {"Done. **NO_REPLY**\n", "Done."},
      {"NO_REPLY\n\nOne more thing.", "One more thing."},
      {"NO_REPLY: one more thing", "one more thing"},
      {"NO_REPLYHello", "Hello"},
      {"No reply.", "No reply."},
      {"All good NO_REPLY", "All good"},
      {"To stay silent I answer `NO_REPLY`.", "To stay silent I answer `NO_REPLY`."},
      {"NO_REPLY means silence, as does MAY_NO_REPLY", "NO_REPLY means silence, as does MAY_NO_REPLY"}};
  for (const auto& [raw_text, expected] : rows) {
    chat_session session;
    session.say("hi");
    std::string streamed_text;
    for (const char byte : raw_text) {
      session.feed(model_text{session.state.live.model->id, {byte}});
      for (const auto& event : session.published<run_text>()) streamed_text += event.text;
    }
    session.answer(raw_text);
    EXPECT_EQ(session.list_sent_texts(),
              expected.empty() ? std::vector<std::string>{} : std::vector{expected});
    EXPECT_TRUE(expected.starts_with(trim(streamed_text))) << streamed_text;
  }
  EXPECT_TRUE(is_silence(R"({"action": "NO_REPLY"})"));
}

TEST(session_answers, text_before_a_call_reaches_the_chat_once_also_across_a_restart) {
  chat_session session;
  session.say("Which train?");
  session.read_after_text("The 07:40.");
  EXPECT_THAT(session.list_sent_texts(), ElementsAre("The 07:40."));
  session.restart();
  session.grant_slot();
  session.read_after_text("NO_REPLY");
  session.answer("The 07:40.\n");
  EXPECT_THAT(session.list_sent_texts(), ElementsAre("The 07:40."));
  EXPECT_EQ(session.turn().outcome, turn_outcome::answered);
}

TEST(session_answers, a_jobs_text_before_a_call_waits_for_its_answer_and_shares_its_silence) {
  chat_session session;
  session.claim.source = turn_source::schedule;
  for (const auto* final_text : {"NO_REPLY", "Saved."}) {
    session.say("Check the queue.");
    session.read_after_text("Two items wait.");
    EXPECT_THAT(session.list_sent_texts(), IsEmpty());
    session.answer(final_text);
  }
  EXPECT_THAT(session.list_sent_texts(), ElementsAre("Two items wait.\n\nSaved."));
}

TEST(session_answers, a_text_sent_with_the_message_tool_is_not_sent_again) {
  chat_session session;
  session.say("When?");
  session.send_after_text("On Tuesday.", "On Tuesday.");
  EXPECT_TRUE(session.acted<call_model>().at(0).accepts_empty_answer);
  session.send_after_text("", "By noon.");
  session.answer("On Tuesday.");
  EXPECT_THAT(session.list_sent_texts(), ElementsAre("On Tuesday.", "By noon."));
}

TEST(session_answers, in_message_tool_mode_a_plain_answer_reaches_a_direct_chat_but_not_a_group) {
  for (const bool is_group_chat : {false, true}) {
    chat_session session{is_group_chat ? "agent:main:chat:group:1" : "agent:main:chat:direct:1"};
    session.claim.mode = reply_mode::message_tool;
    session.say("When?");
    EXPECT_EQ(session.acted<call_model>().at(0).accepts_empty_answer, is_group_chat);
    session.answer("On Tuesday.");
    EXPECT_EQ(session.list_sent_texts().size(), is_group_chat ? 0U : 1U);
  }
}

TEST(session_answers, a_padded_or_prefixed_tool_name_is_accepted_and_a_results_images_are_stored) {
  chat_session session;
  session.say("Look");
  for (const auto* name : {" read\n", "functions.read"}) {
    session.call(name);
    const auto request = session.acted<tool_request>().at(0);
    EXPECT_EQ(request.call.name, "read");
    session.feed(tool_finished{.call = request.call.id, .attachments = {attachment_block{"digest"}}});
    EXPECT_EQ(std::get<attachment_block>(session.history().back().blocks.at(1)).digest, "digest");
  }
}

TEST(argument_parser, checks_the_alternatives_that_a_provider_is_not_shown) {
  const auto schema =
      json::parse(R"({"properties":{"id":{}},"anyOf":[{"required":["id"]},{"required":["url"]}]})")
          .as_object();
  EXPECT_FALSE(parse_arguments(schema, "{}"));
  EXPECT_TRUE(parse_arguments(schema, R"({"url":"x"})"));
}

TEST(argument_parser, replaces_a_string_by_its_json_only_where_the_schema_allows_no_string) {
  const auto schema =
      json::parse(R"({"$defs":{"edit":{"type":"object","properties":{"all":{"type":"boolean"}}}},
    "properties":{"limit":{"type":"integer"},"text":{"type":"string"},"either":{"anyOf":[{"type":"integer"},{"type":"string"}]},
                  "edits":{"type":"array","items":{"$ref":"#/$defs/edit"}}}})")
          .as_object();
  EXPECT_EQ(parse_arguments(schema, R"({"limit":"5","text":"5","either":"5","edits":"[{\"all\":\"true\"}]"})")
                .value(),
            json::parse(R"({"limit":5,"text":"5","either":"5","edits":[{"all":true}]})"));
  EXPECT_EQ(parse_arguments(schema, R"("{\"limit\":5}")").value(), json::parse(R"({"limit":5})"));
  EXPECT_THAT(parse_arguments(schema, R"({"limit":"five"})").error().message,
              testing::HasSubstr("limit must be of type"));
}

} // namespace
} // namespace holdfast
