// Gumbo's tree of an HTML page.
#pragma once

#include <functional>
#include <string_view>

#include <gumbo.h>

#include "app/programs/page_text/charsets.hpp"

namespace holdfast::page_text {

/// The tree is never freed, since Gumbo frees recursively. Exits the process if it exceeds its memory limit.
const GumboNode& parse_html(std::string_view html);

/// Visits elements and text in document order, without recursion. `leave_element` follows the children of
/// each element for which `enter_node` returned true.
void traverse_tree(const GumboNode& root, const std::function<bool(const GumboNode&)>& enter_node,
                   const std::function<void(const GumboElement&)>& leave_element);

/// Empty if absent.
std::string_view get_attribute(const GumboElement& element, const char* name);

/// The charset of the first `<meta>` that declares a known one. Null if there is none.
const charset* find_meta_charset(std::string_view bytes);

} // namespace holdfast::page_text
