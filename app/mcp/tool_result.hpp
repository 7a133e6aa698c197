// Converts the result of `tools/call` to what the model receives.
#pragma once

#include <functional>

#include "messages/tool.hpp"

namespace holdfast {

using image_writer = std::function<result<attachment_block>(std::string_view bytes)>;

/// Whether `convert_tool_result` may call `store_image`.
bool has_images(const json::value& call_result);

/// The text marks the position of each image, or says why it is not attached.
tool_finished convert_tool_result(const json::value& call_result, const image_writer& store_image);

} // namespace holdfast
