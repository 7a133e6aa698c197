// The text of the systemd unit.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "messages/result.hpp"

namespace holdfast {

/// Whose systemd runs the unit.
enum class unit_scope { user, system };

struct unit_plan {
  unit_scope scope{};
  std::filesystem::path program;
  std::filesystem::path state;
  /// Any user can read these.
  std::map<std::string, std::string> variables;
};

/// Refuses a path or a value that systemd would not read back as it is.
result<std::string> unit_text(const unit_plan& plan);

/// Whether `unit_text` made this text, and nobody has edited it since.
bool is_our_unit(std::string_view text);

/// Whether our unit runs a gateway on this state folder.
bool unit_serves(std::string_view text, const std::filesystem::path& state);

} // namespace holdfast
