// Each script finds the command that the words so far name, and offers its verbs or its options. For an
// argument or an option's value, it leaves the shell to offer files.
#include <fmt/ranges.h>
#include <boost/algorithm/string/replace.hpp>

#include "app/cli/command_line.hpp"
#include "app/cli/reference/outline.hpp"
#include "app/io/shell_word.hpp"

namespace holdfast {

namespace {

constexpr std::string_view bash_template = R"script(_holdfast_load() {{
  case $1 in
{cases}  esac
}}

_holdfast() {{
  local command=holdfast current=${{COMP_WORDS[COMP_CWORD]}} verbs flags valued word wants_value=
  _holdfast_load "$command"
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ $wants_value ]]; then
      [[ $word == = ]] || wants_value=
    elif [[ " $valued " == *" $word "* ]]; then
      wants_value=yes
    elif [[ " $verbs " == *" $word "* ]]; then
      command+=" $word"
      _holdfast_load "$command"
    fi
  done
  COMPREPLY=()
  [[ ! $wants_value ]] || return 0
  [[ $current != -* ]] || verbs="$flags $valued"
  for word in $verbs; do
    [[ $word != "$current"* ]] || COMPREPLY+=("$word")
  done
}}

complete -o default -F _holdfast holdfast
)script";

constexpr std::string_view zsh_template = R"script(#compdef holdfast

_holdfast_load() {{
  case $1 in
{cases}  esac
}}

_holdfast() {{
  local command=holdfast word wants_value=
  local -a verbs flags valued
  _holdfast_load $command
  for word in ${{words[2,CURRENT-1]}}; do
    if [[ -n $wants_value ]]; then
      wants_value=
    elif (( ${{valued[(I)${{(b)word}}:*]}} )); then
      wants_value=yes
    elif (( ${{verbs[(I)${{(b)word}}:*]}} )); then
      command+=" $word"
      _holdfast_load $command
    fi
  done
  if [[ -z $wants_value && $PREFIX == -* ]]; then
    flags+=($valued)
    _describe option flags
  elif [[ -z $wants_value ]] && (( $#verbs )); then
    _describe command verbs
  else
    _files
  fi
}}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _holdfast "$@"; else compdef _holdfast holdfast; fi
)script";

constexpr std::string_view fish_template = R"script(function __holdfast_at
    set -l command holdfast
    set -l previous ''
    for word in (commandline -opc)[2..]
        not contains -- "$command $previous"{valued}
        and contains -- "$command $word"{paths}
        and set command "$command $word"
        set previous $word
    end
    test "$command" = "$argv"
end

{rules})script";

std::vector<command_option> options_of(const outline_node& node) {
  auto options = node.entry.options;
  if (node.entry.run || node.word.empty())
    for (const auto& common : common_options)
      if (std::ranges::count(options, common.name, &command_option::name) == 0) options.push_back(common);
  options.push_back({"help", "", "Show the help"});
  return options;
}

std::string fish_quoted(const std::string& text) {
  return shell_word(boost::replace_all_copy(text, "\\", "\\\\"));
}

/// The arms of a `case` that sets `verbs`, `flags` and `valued`. `item` spells one word with its help, and
/// `list` a list of such items.
template <class Item, class List>
std::string cases_for(const outline_node& root, Item item, List list) {
  std::string cases;
  for_each_node(root, [&](const outline_node& node) {
    std::vector<std::string> verbs;
    std::vector<std::string> flags;
    std::vector<std::string> valued;
    verbs.reserve(node.children.size());
    for (const auto& child : node.children) verbs.push_back(item(child.word, child.entry.summary));
    for (const auto& option : options_of(node)) {
      auto& kind = option.value.empty() ? flags : valued;
      kind.push_back(item("--" + option.name, option.help));
      if (option.letter) kind.push_back(item(std::string{'-', option.letter}, option.help));
    }
    cases += fmt::format("  {}) verbs={} flags={} valued={} ;;\n", shell_word(node.path), list(verbs),
                         list(flags), list(valued));
  });
  return cases;
}

} // namespace

std::string bash_completion(const outline_node& root) {
  const auto cases = cases_for(
      root, [](const std::string& word, const std::string& /*help*/) { return word; },
      [](const auto& items) { return shell_word(fmt::to_string(fmt::join(items, " "))); });
  return fmt::format(bash_template, fmt::arg("cases", cases));
}

std::string zsh_completion(const outline_node& root) {
  const auto cases = cases_for(
      root, [](const std::string& word, const std::string& help) { return shell_word(word + ':' + help); },
      [](const auto& items) { return fmt::format("({})", fmt::join(items, " ")); });
  return fmt::format(zsh_template, fmt::arg("cases", cases));
}

std::string fish_completion(const outline_node& root) {
  const auto listed = [](const std::string& text) { return " \\\n            " + fish_quoted(text); };
  std::string paths;
  std::string valued;
  std::string rules;
  for_each_node(root, [&](const outline_node& node) {
    paths += listed(node.path);
    const auto rule = "complete -c holdfast -n " + fish_quoted("__holdfast_at " + node.path);
    for (const auto& child : node.children)
      rules += fmt::format("{} -f -a {} -d {}\n", rule, child.word, fish_quoted(child.entry.summary));
    for (const auto& option : options_of(node)) {
      if (!option.value.empty() && !node.children.empty()) valued += listed(node.path + " --" + option.name);
      rules += fmt::format("{} -l {}{}{} -d {}\n", rule, option.name,
                           option.letter ? fmt::format(" -s {}", option.letter) : "",
                           option.value.empty() ? "" : " -r -F", fish_quoted(option.help));
    }
  });
  return fmt::format(fish_template, fmt::arg("paths", paths), fmt::arg("valued", valued),
                     fmt::arg("rules", rules));
}

} // namespace holdfast
