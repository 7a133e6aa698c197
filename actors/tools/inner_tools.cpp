#include "actors/tools/inner_tools.hpp"

namespace holdfast {

namespace {

json::object schema(std::string_view text) {
  return json::parse(text).as_object();
}

} // namespace

const std::vector<tool_spec>& inner_tools() {
  static const std::vector<tool_spec> tools{
      {.name = std::string{spawn_tool},
       .description =
           "Start a subagent on a task in the background. Its result arrives later as a new message.",
       .parameters = schema(R"({"type":"object","required":["task"],"properties":{
         "task":{"type":"string","minLength":1},"label":{"type":"string"},"agentId":{"type":"string"},
         "model":{"type":"string"},"runTimeoutSeconds":{"type":"integer","minimum":0,"maximum":31536000},
         "cleanup":{"enum":["keep","delete"]}}})"),
       .effect = effect_class::keyed},
      {.name = std::string{send_tool},
       .description = "Queue a message in another session. Read its answer later with sessions_history.",
       .parameters = schema(R"({"type":"object","required":["sessionKey","message"],"properties":{
         "sessionKey":{"type":"string"},"message":{"type":"string","minLength":1}}})"),
       .effect = effect_class::keyed,
       .owner_only = true},
      {.name = std::string{message_tool},
       .description =
           "Send a chat message, by default to this conversation. Set final to false for a progress "
           "update; otherwise a message to this conversation is the turn's reply.",
       .parameters = schema(R"({"type":"object","required":["action","message"],"properties":{
         "action":{"enum":["send"]},"message":{"type":"string","minLength":1},"channel":{"type":"string"},
         "target":{"type":"string"},"threadId":{"type":"string"},"replyTo":{"type":"string"},
         "final":{"type":"boolean"}}})"),
       .effect = effect_class::checkable,
       .ordered = true},
  };
  return tools;
}

} // namespace holdfast
