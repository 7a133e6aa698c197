#include "actors/tools/permission.hpp"

#include <boost/locale/utf.hpp>

#include "actors/tools/allow_list.hpp"
#include "actors/tools/arguments.hpp"

namespace holdfast {

namespace {

using verdict = permission::verdict;

/// Controls, and marks that hide or reorder text, could make a person approve what they did not see.
bool misleads(char32_t letter) {
  return (letter < 0x20 && letter != '\n' && letter != '\t') || (letter >= 0x7F && letter <= 0x9F) ||
         letter == 0x61C || (letter >= 0x200B && letter <= 0x200F) ||
         (letter >= 0x2028 && letter <= 0x202E) || (letter >= 0x2060 && letter <= 0x2069) || letter == 0xFEFF;
}

std::string spell_out_hidden(std::string_view text) {
  std::string shown;
  for (const auto* next = text.begin(); next != text.end();) {
    const auto* start = next;
    const auto letter = boost::locale::utf::utf_traits<char>::decode(next, text.end());
    if (misleads(letter))
      shown += fmt::format("\\u{:04x}", letter);
    else
      shown.append(start, next);
  }
  return shown;
}

template <class Value>
std::string as_json(const Value& value) {
  return spell_out_hidden(json::serialize(json::value(value)));
}

const json::value* environment_of(const json::value& arguments) {
  const auto* env = argument(arguments, "env");
  return env && *env != json::object{} ? env : nullptr;
}

/// Two different calls never read the same, for a grant is kept by this text.
std::string describe_command(const json::value& arguments) {
  std::string text;
  if (const auto workdir = text_argument(arguments, "workdir"); !workdir.empty())
    text += fmt::format("[workdir {}] ", as_json(workdir));
  if (const auto* env = environment_of(arguments)) text += fmt::format("[env {}] ", as_json(*env));
  const auto command = text_argument(arguments, "command");
  const bool plain = !command.starts_with("[workdir") && !command.starts_with("[env") &&
                     !command.starts_with("[quoted") && spell_out_hidden(command) == command;
  return plain ? text.append(command) : fmt::format("{}[quoted] {}", text, as_json(command));
}

/// `listed`: the allow list covers it.
permission judge(const exec_policy& exec, bool listed, std::string what, bool grantable) {
  if (exec.security == exec_security::deny)
    return {verdict::deny, "Shell commands are turned off by tools.exec."};
  if (exec.ask == exec_ask::always) return {verdict::ask, std::move(what), false};
  if (exec.security == exec_security::full || listed) return {verdict::allow};
  if (exec.ask == exec_ask::on_miss) return {verdict::ask, std::move(what), grantable};
  return {verdict::deny,
          "Denied: the allow list of tools.exec does not cover this. It covers listed programs with literal "
          "arguments: no substitution, redirection, globbing, env or later input."};
}

} // namespace

permission permission_for(const exec_policy& exec, std::string_view handler, const json::value& arguments) {
  const bool unrestricted = exec.security == exec_security::full && exec.ask == exec_ask::off;
  if (unrestricted) return {verdict::allow};

  if (handler == "exec") {
    const bool listed =
        !environment_of(arguments) && allow_list_covers(exec.allowlist, text_argument(arguments, "command"),
                                                        !text_argument(arguments, "workdir").empty());
    return judge(exec, listed, describe_command(arguments), true);
  }
  const auto action = text_argument(arguments, "action");
  // What is typed into a shell, an interpreter or a pager is a command too.
  if (handler == "process" && action == "write")
    return judge(exec, false,
                 fmt::format("[input for task {}] {}", as_json(text_argument(arguments, "sessionId")),
                             as_json(text_argument(arguments, "data"))),
                 false);
  if (handler == "gateway" && action != "restart" && action != "config.get" &&
      action != "config.schema.lookup")
    return {verdict::ask, "[gateway] " + as_json(arguments), false};
  return {verdict::allow};
}

} // namespace holdfast
