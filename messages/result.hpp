#pragma once

#include <expected>
#include <string>
#include <utility>

#include <boost/describe.hpp>

namespace holdfast {

BOOST_DEFINE_ENUM_CLASS(error_code,
                        invalid,    // the request is wrong, and will stay so
                        not_found,  // it names something that does not exist
                        conflict,   // it reuses a key for something else
                        restarting, // admission is closed for a drain; try again
                        unavailable // overload or a fault; try again
)

struct error {
  error_code code{};
  /// For people. It names the cause.
  std::string message;
};

template <class T>
using result = std::expected<T, error>;

inline std::unexpected<error> failure(error_code code, std::string message) {
  return std::unexpected<error>{error{code, std::move(message)}};
}

/// The answer to a request that has nothing to report.
struct done {};

template <class... Handlers>
struct overloaded : Handlers... {
  using Handlers::operator()...;
};

} // namespace holdfast
