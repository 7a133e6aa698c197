#pragma once

#include <filesystem>

#include "app/import/report.hpp"

namespace holdfast {

enum class on_difference {
  /// The file that is there becomes `NAME.before-import`, as it may be no more than a template.
  set_aside,
  keep
};

/// Copies what `to` lacks. Links stay links, and no file is ever lost or half written.
void copy_folder(const std::filesystem::path& from, const std::filesystem::path& to, on_difference choice,
                 import_report& report);

} // namespace holdfast
