// A short real conversation that shows what a model and its server can do. It runs no tool and writes no
// file.
#pragma once

#include "config/settings.hpp"

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(check_status,
                        ok,      //
                        limited, // the server answered, but not as asked
                        skipped, // an earlier failure made it pointless
                        failed)

struct check_result {
  std::string name;
  check_status status{};
  std::string detail;
  /// Of the last error. Zero if there was no response.
  std::optional<int> http_status;
};
BOOST_DESCRIBE_STRUCT(check_result, (), (name, status, detail, http_status))

/// Blocks. `on_result` gets each result as soon as it is known.
std::vector<check_result> check_model(const settings& config, const std::string& model_name,
                                      const std::function<void(const check_result&)>& on_result = {});

/// The first, or null.
const check_result* find_failed_check(const std::vector<check_result>& results);

/// One line.
std::string format_check_result(const check_result& result);

} // namespace holdfast
