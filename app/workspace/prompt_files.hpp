// Prompt versions on disk, so that a restart keeps a conversation's prefix. Losing one costs only a cache
// miss. These functions block.
#pragma once

#include <filesystem>

#include "app/workspace/prompt_version.hpp"

namespace holdfast {

/// Also removes the versions that were neither saved nor loaded for 7 days.
result<done> save_prompt_version(const std::filesystem::path& directory, const prompt_version& version);

/// Null if it is missing or damaged.
shared_prompt_version load_prompt_version(const std::filesystem::path& directory,
                                          const std::string& version_id);

} // namespace holdfast
