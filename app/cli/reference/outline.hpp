// The command table as a tree, and the texts that are made from it.
#pragma once

#include "app/cli/command.hpp"

namespace holdfast {

/// The program itself, a noun or a verb.
struct outline_node {
  /// "holdfast", "holdfast cron" or "holdfast cron add".
  std::string path;
  std::string word;
  /// Empty for a noun that the table does not list by itself.
  command entry;
  std::vector<outline_node> children;
};

outline_node outline_of(const command_list& commands);

/// The node, and then all below it.
void for_each_node(const outline_node& node, const std::function<void(const outline_node&)>& visit);

std::string bash_completion(const outline_node& root);
std::string zsh_completion(const outline_node& root);
std::string fish_completion(const outline_node& root);

/// In roff.
std::string man_page(const outline_node& root);

} // namespace holdfast
