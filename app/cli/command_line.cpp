#include "app/cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "app/cli/output.hpp"
#include "app/gateway/version.hpp"

namespace holdfast {

const std::array<command_option, 4> common_options{{
    {"config", "FILE", "The config file"},
    {"url", "URL", "The gateway, such as ws://127.0.0.1:18789"},
    {"token", "TOKEN", "The gateway's token"},
    {"json", "", "Print JSON"},
}};

namespace {

CLI::App& node_for(CLI::App& root, const std::string& words) {
  auto* node = &root;
  for (const auto& word : CLI::detail::split(words, ' ')) {
    const auto known = node->get_subcommands([&](CLI::App* child) { return child->get_name() == word; });
    node = known.empty() ? node->add_subcommand(word) : known.front();
  }
  return *node;
}

void set_count(CLI::Option& option, occurs count) {
  option.type_name("");
  if (count == occurs::once) option.required();
  if (count == occurs::repeated) option.take_all();
}

void add_option(CLI::App& node, const command_option& option) {
  const auto name = "--" + option.name;
  if (node.get_option_no_throw(name)) return;
  const auto names = option.letter ? fmt::format("-{},{}", option.letter, name) : name;
  if (option.value.empty()) {
    node.add_flag(names)->description(option.help);
    return;
  }
  auto* added = node.add_option(names)->description(option.help);
  set_count(*added, option.count);
  added->type_name(option.value);
}

void describe(CLI::App& node, const command& entry) {
  node.description(entry.summary);
  for (const auto& argument : entry.arguments) {
    auto* added = node.add_option(argument.name)->description(argument.help);
    set_count(*added, argument.count);
    if (argument.count == occurs::repeated) added->expected(1, -1)->allow_extra_args();
  }
  for (const auto& option : entry.options) add_option(node, option);
  if (entry.run)
    for (const auto& option : common_options) add_option(node, option);
}

int complain(std::string_view message, exit_status status) {
  std::fflush(stdout);
  if (!message.empty()) fmt::print(stderr, "holdfast: {}\n", printable(message));
  return static_cast<int>(status);
}

} // namespace

int run_command_line(int count, const char* const* arguments, const command_list& commands) try {
  CLI::App root{fmt::format("Holdfast: {}.", program_summary), "holdfast"};
  root.require_subcommand(0, 1);
  root.set_version_flag("-V,--version", fmt::format("holdfast {}", program_version()));
  for (const auto& option : common_options) add_option(root, option);
  std::map<const CLI::App*, const command*> by_node;
  for (const auto& entry : commands) {
    auto& node = node_for(root, entry.words);
    describe(node, entry);
    by_node[&node] = &entry;
  }
  try {
    root.parse(count, arguments);
  } catch (const CLI::ParseError& fault) {
    return root.exit(fault) == 0 ? 0 : std::to_underlying(exit_status::usage);
  }

  invocation::values given;
  const CLI::App* chosen = &root;
  for (;; chosen = chosen->get_subcommands().front()) {
    for (const auto* option : chosen->get_options())
      if (option->count() > 0) given[option->get_single_name()] = option->results();
    if (chosen->get_subcommands().empty()) break;
  }
  if (!by_node.contains(chosen) || !by_node.at(chosen)->run) {
    fmt::print(stderr, "{}", root.help());
    return std::to_underlying(exit_status::usage);
  }
  invocation call{std::move(given)};
  by_node.at(chosen)->run(call);
  return 0;
} catch (const command_failure& fault) {
  return complain(fault.what(), fault.status);
} catch (const std::exception& fault) {
  return complain(fault.what(), exit_status::failed);
}

} // namespace holdfast
