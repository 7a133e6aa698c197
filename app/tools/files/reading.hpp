// What `read` and `ls` do. Both block, and use bounded memory.
#pragma once

#include "app/tools/files/confinement.hpp"
#include "messages/json.hpp"

namespace holdfast {

result<std::string> read_lines(const file_limits& limits, const json::value& arguments);
result<std::string> list_folder(const file_limits& limits, const json::value& arguments);

} // namespace holdfast
