#include "app/programs/page_text/html_document.hpp"

#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace holdfast::page_text {

namespace {

/// Reopened formatting elements can make the tree quadratic in the size of the page.
constexpr std::size_t max_tree_bytes = 256UL << 20;
/// The standard allows 1024 bytes, but browsers also honor a `<meta>` later in the head.
constexpr std::size_t max_meta_offset = 64 * 1024;

void* allocate_tree_memory(void* allocated_bytes, std::size_t size) {
  void* memory = std::malloc(size);
  auto& total_bytes = *static_cast<std::size_t*>(allocated_bytes);
  total_bytes += ::malloc_usable_size(memory);
  if (memory && total_bytes <= max_tree_bytes) return memory;
  std::fprintf(stderr, "the HTML tree exceeds %zu MiB\n", max_tree_bytes >> 20);
  std::_Exit(EXIT_FAILURE);
}

void free_tree_memory(void* allocated_bytes, void* memory) {
  *static_cast<std::size_t*>(allocated_bytes) -= ::malloc_usable_size(memory);
  std::free(memory);
}

} // namespace

const GumboNode& parse_html(std::string_view html) {
  static std::size_t allocated_bytes = 0;
  auto options = kGumboDefaultOptions;
  options.allocator = allocate_tree_memory;
  options.deallocator = free_tree_memory;
  options.userdata = &allocated_bytes;
  // Each recorded error would copy the stack of open elements.
  options.max_errors = 0;
  return *gumbo_parse_with_options(&options, html.data(), html.size())->root;
}

void traverse_tree(const GumboNode& root, const std::function<bool(const GumboNode&)>& enter_node,
                   const std::function<void(const GumboElement&)>& leave_element) {
  struct open_element {
    const GumboElement* element;
    unsigned next_child_index;
  };
  std::vector<open_element> stack;
  const auto visit_node = [&](const GumboNode& node) {
    if (enter_node(node) && node.type == GUMBO_NODE_ELEMENT) stack.push_back({&node.v.element, 0});
  };
  visit_node(root);
  while (!stack.empty()) {
    auto& [element, next_child_index] = stack.back();
    if (next_child_index < element->children.length) {
      visit_node(*static_cast<const GumboNode*>(element->children.data[next_child_index++]));
    } else {
      leave_element(*element);
      stack.pop_back();
    }
  }
}

std::string_view get_attribute(const GumboElement& element, const char* name) {
  const auto* attribute = gumbo_get_attribute(&element.attributes, name);
  return attribute ? attribute->value : "";
}

const charset* find_meta_charset(std::string_view bytes) {
  const charset* declared = nullptr;
  const auto inspect_node = [&](const GumboNode& node) {
    if (declared || node.type != GUMBO_NODE_ELEMENT) return false;
    const auto& element = node.v.element;
    if (element.tag != GUMBO_TAG_META) return true;
    declared = find_charset(get_attribute(element, "charset"));
    if (!declared && to_ascii_lowercase(get_attribute(element, "http-equiv")) == "content-type")
      declared = find_charset_parameter(get_attribute(element, "content"), "charset");
    return false;
  };
  traverse_tree(parse_html(bytes.substr(0, max_meta_offset)), inspect_node, [](const auto& /*element*/) {});
  return declared;
}

} // namespace holdfast::page_text
