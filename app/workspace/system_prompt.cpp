#include "app/workspace/system_prompt.hpp"

#include "messages/session_key.hpp"
#include "messages/text.hpp"

namespace holdfast {
bool may_use_memory(const delivery_claim& claim) {
  return claim.owner || claim.source == turn_source::client;
}

readership readership_of(const session_key& session, const delivery_claim& claim) {
  if (kind_of(session) == session_kind::subagent) return readership::subagent;
  return may_use_memory(claim) && !is_group(session) ? readership::owner : readership::anyone;
}

std::vector<prompt_section> build_prompt_sections(const agent_settings& agent,
                                                  const workspace_contents& contents, readership readers) {
  auto prompt =
      fmt::format("You are a personal assistant running in the Holdfast gateway. Your workspace is {}.\n",
                  agent.workspace.string());
  prompt += readers == readership::subagent
                ? "You are a subagent. Do the one task that you are given. Your last message is handed to "
                  "the agent "
                  "that asked for it, so make it complete."
                : "If a message needs no answer, reply with exactly NO_REPLY, and the user is shown nothing.";
  std::vector<prompt_section> sections{{"The introduction", valid_utf8(prompt)}};
  if (!contents.skills.empty()) {
    std::string skills =
        "# Skills\n\nWhen a task fits a skill, first read the skill's file with the read tool, and follow "
        "it. "
        "Paths in it start at its folder.\n";
    for (const auto& [name, description, file] : contents.skills)
      skills += fmt::format("\n- {}: {} ({})", name, description, file.string());
    sections.push_back({"The list of skills", valid_utf8(skills)});
  }
  for (const auto& file : contents.files)
    if (file.shown_to <= readers)
      sections.push_back({file.name, fmt::format("<file name=\"{}\">\n{}\n</file>", file.name, file.text)});
  return sections;
}

std::string prompt_tail(const call_model& call, std::string_view began) {
  std::string tail = "\n\nThe first message below is from ";
  tail.append(began).append(". Later ones start with their time if minutes have passed.");
  if (is_group(call.session))
    tail += "\nThis is a group chat. Everyone in it reads what you say, so share nothing private.";
  if (call.claim.mode == reply_mode::message_tool)
    tail += is_group(call.session)
                ? "\nOnly what you send with the message tool reaches the user. Your other text is shown to "
                  "nobody."
                : "\nReply with the message tool. If you do not, your last text is sent instead.";
  if (const auto& extra = call.options.extra_system_prompt; extra && !extra->empty())
    tail.append("\n\n").append(*extra);
  return tail;
}

} // namespace holdfast
