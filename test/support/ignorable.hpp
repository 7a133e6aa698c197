#pragma once

#include <utility>

namespace holdfast {

/// A result that may be dropped, for the many steps that only set a test's scene.
template <class Result>
struct ignorable : Result {
  ignorable(Result answer) : Result(std::move(answer)) {}
};

} // namespace holdfast
