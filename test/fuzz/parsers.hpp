// Every parser of ours, with what must hold of its output for any input. The fuzzer and a seeded test share
// them.
#pragma once

#include <span>
#include <string_view>

namespace holdfast {

struct parser_target {
  std::string_view name;
  /// A well-formed input, to mutate.
  std::string_view sample;
  /// Throws `std::logic_error` if a property does not hold.
  void (*check)(std::string_view input);
};

std::span<const parser_target> parser_targets();

} // namespace holdfast
