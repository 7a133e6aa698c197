#include "actors/tools/code_tools.hpp"

#include <set>

#include "actors/tools/arguments.hpp"
#include "actors/tools/inner_tools.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_index_bytes = 32 * 1024;
constexpr std::size_t max_summary_bytes = 400;
constexpr int max_type_depth = 3;

constexpr std::string_view guide =
    R"(Run JavaScript, as the body of an async function: use await, and return the result.
The script has no imports, files, network or environment. It acts only through the functions below. Each takes one object, resolves to the tool's result as a string, and rejects if the tool fails. Promise.all runs calls in parallel.
Only the returned value and what you print with text(value), json(value) or console.log reach you, so filter large results in the script. Time, memory and output are limited; waiting for a tool does not count as time. Nothing is kept between scripts.
`await catalog.search(words)` finds functions; each has `description` and `parameters`. setTimeout exists.
`await yield_control()` returns the output so far with status "waiting", and the wait tool continues the script. A script ends with your turn.
Set restartSafe to refuse every function that is not marked read-only.

Functions:
)";

/// Keywords and globals that are plausible as the name of a tool.
constexpr std::string_view reserved_names[] = {
    "await",    "break",   "case",   "catalog",      "catch",      "class",    "console",       "const",
    "continue", "default", "delete", "do",           "eval",       "export",   "function",      "import",
    "in",       "json",    "new",    "return",       "switch",     "text",     "throw",         "tools",
    "try",      "void",    "with",   "clearTimeout", "setTimeout", "debugger", "yield_control", "yield"};

std::string type_of(const json::value& schema, int depth);

std::string members_of_object(const json::value& schema, const json::object& properties, int depth) {
  const auto* required = argument(schema, "required");
  std::string text;
  for (const auto& member : properties) {
    const bool needed = required && required->is_array() &&
                        std::ranges::count(required->get_array(), json::value(member.key())) > 0;
    text += fmt::format("{}{}{}: {}", text.empty() ? "" : ", ", std::string_view{member.key()},
                        needed ? "" : "?", type_of(member.value(), depth + 1));
  }
  return '{' + text + '}';
}

/// In TypeScript's notation, which models read well and which is far shorter than the schema.
std::string type_of(const json::value& schema, int depth) {
  if (const auto* choices = argument(schema, "enum"); choices && choices->is_array()) {
    std::string text;
    for (const auto& choice : choices->get_array())
      text += (text.empty() ? "" : "|") + json::serialize(choice);
    return text;
  }
  if (depth < max_type_depth) {
    if (const auto* properties = argument(schema, "properties"); properties && properties->is_object())
      return members_of_object(schema, properties->get_object(), depth);
    if (const auto* items = argument(schema, "items")) return "Array<" + type_of(*items, depth + 1) + '>';
  }
  const auto type = text_argument(schema, "type");
  return std::string{type.empty() ? "any" : type};
}

std::string index_line(const tool_spec& tool, const std::string& function) {
  std::string summary{first_bytes(trim(tool.description), max_summary_bytes)};
  std::ranges::replace(summary, '\n', ' ');
  return fmt::format("{}({}) // {}{}\n", function, type_of(tool.parameters, 0),
                     tool.effect == effect_class::replay_safe ? "[read-only] " : "", summary);
}

std::string index_of(const std::vector<tool_spec>& tools) {
  const auto functions = function_names(tools);
  std::string index;
  std::size_t left_out = 0;
  // A large MCP server must not crowd out the core tools.
  for (const bool from_server : {false, true})
    for (std::size_t place = 0; place < tools.size(); ++place) {
      if (tools[place].name.contains("__") != from_server) continue;
      if (const auto line = index_line(tools[place], functions[place]);
          index.size() + line.size() <= max_index_bytes)
        index += line;
      else
        ++left_out;
    }
  if (left_out > 0) index += fmt::format("{} more can be found with catalog.search.\n", left_out);
  return tools.empty() ? "None.\n" : index;
}

} // namespace

const tool_spec* find_script_control(std::string_view name) {
  static const tool_spec controls[] = {
      {.name = "exec",
       .parameters = json::parse(R"({"type":"object","required":["code"],"properties":{
         "code":{"type":"string","minLength":1},"restartSafe":{"type":"boolean"}}})")
                         .as_object(),
       .effect = effect_class::replay_safe,
       .handler = std::string{run_script_handler},
       .ordered = true},
      {.name = "wait",
       .description = R"(Continue a script for which exec or wait returned status "waiting".)",
       .parameters =
           json::parse(R"({"type":"object","required":["runId"],"properties":{"runId":{"type":"string"}}})")
               .as_object(),
       .effect = effect_class::replay_safe,
       .handler = std::string{resume_script_handler},
       .ordered = true}};
  const auto* found = std::ranges::find(controls, name, &tool_spec::name);
  return found == std::end(controls) ? nullptr : found;
}

std::vector<tool_spec> code_mode_tools(const std::vector<tool_spec>& tools) {
  std::vector offered{*find_script_control("exec"), *find_script_control("wait")};
  offered.front().description = std::string{guide} + index_of(tools);
  // A reply that is a direct call can be settled after a crash, and one from a script cannot.
  if (const auto message = std::ranges::find(tools, message_tool, &tool_spec::name); message != tools.end())
    offered.push_back(*message);
  return offered;
}

std::vector<std::string> function_names(const std::vector<tool_spec>& tools) {
  std::set<std::string> taken(std::begin(reserved_names), std::end(reserved_names));
  std::set<std::string_view> exact;
  for (const auto& tool : tools) exact.insert(tool.name);
  std::vector<std::string> names;
  names.reserve(tools.size());
  for (const auto& tool : tools) {
    auto name = tool.name;
    std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    if (name.empty() || std::isdigit(static_cast<unsigned char>(name.front()))) name.insert(0, "_");
    while ((name != tool.name && exact.contains(name)) || !taken.insert(name).second) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

} // namespace holdfast
