#pragma once

#include <filesystem>

#include "messages/result.hpp"

namespace holdfast {

/// Creates the folder, and fills it if it has none of the starter files: one that was deleted stays deleted.
/// It blocks.
result<done> create_starter_files(const std::filesystem::path& workspace);

} // namespace holdfast
