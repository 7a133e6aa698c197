#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "app/programs/runner/protocol.hpp"

namespace holdfast::runner {

/// The start and the end of a command's output, in bounded memory.
class kept_output {
 public:
  void append(std::string_view bytes);
  std::string text() const;

 private:
  std::string head_;
  std::string tail_;
  std::uint64_t total_{};
};

/// True only for the first runner in this folder, and only once a power cut cannot undo that.
bool claim_start();

void save_output(std::string_view output);

/// False, with `errno` set, if the disk refused.
bool save_result(ending how, int code, std::string_view output);

} // namespace holdfast::runner
