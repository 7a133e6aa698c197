#include "app/cli/reference/outline.hpp"

#include <sstream>

namespace holdfast {

outline_node outline_of(const command_list& commands) {
  outline_node root{.path = "holdfast", .entry = {.options = {{"version", "", "Print the version"}}}};
  for (const auto& entry : commands) {
    auto* node = &root;
    std::istringstream words{entry.words};
    for (std::string word; words >> word;) {
      const auto known = std::ranges::find(node->children, word, &outline_node::word);
      node = known != node->children.end()
                 ? &*known
                 : &node->children.emplace_back(outline_node{fmt::format("{} {}", node->path, word), word});
    }
    node->entry = entry;
  }
  return root;
}

void for_each_node(const outline_node& node, const std::function<void(const outline_node&)>& visit) {
  visit(node);
  for (const auto& child : node.children) for_each_node(child, visit);
}

} // namespace holdfast
