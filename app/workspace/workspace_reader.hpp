// Reads an agent's instruction files, memory and skills.
#pragma once

#include <functional>

#include <cctz/civil_time.h>

#include "config/settings.hpp"

namespace holdfast {

inline constexpr std::size_t max_file_characters = 20'000;
inline constexpr std::size_t max_total_characters = 60'000;
inline constexpr std::size_t max_skills = 150;

/// Who a turn's words can reach. Each sees the files of those before it too.
BOOST_DEFINE_ENUM_CLASS(readership, subagent, anyone, owner)

struct instruction_file {
  /// From the workspace.
  std::string name;
  readership shown_to{};
  /// Within the limits. If the file could not be read, it says why.
  std::string text;
};

struct skill {
  std::string name;
  std::string description;
  std::filesystem::path file;
};

struct workspace_contents {
  std::vector<instruction_file> files;
  /// By name.
  std::vector<skill> skills;
  /// Each names a file that was cut or left out, and the cause.
  std::vector<std::string> problems;
};

/// It blocks. `before_reading` is told each path that the result depends on, present or not.
workspace_contents read_workspace(const agent_settings& agent, const state_paths& paths,
                                  cctz::civil_day today,
                                  const std::function<void(const std::filesystem::path&)>& before_reading);

} // namespace holdfast
