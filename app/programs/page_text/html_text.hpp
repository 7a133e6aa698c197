#pragma once

#include <string>
#include <string_view>

namespace holdfast::page_text {

enum class text_style { markdown, plain };

/// The text that a browser would show of `html`, which is UTF-8. Throws if the text exceeds 8 MiB.
std::string render_html(std::string_view html, text_style style);

} // namespace holdfast::page_text
