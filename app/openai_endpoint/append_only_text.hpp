#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

/// Fits a run's text, which a retry can replace, to a stream that can only add. Each method returns what to
/// send, or nothing if what was sent has turned out not to be the start of the answer.
class append_only_text {
 public:
  std::optional<std::string> add(std::string_view text, bool replace);
  std::optional<std::string> finish(std::string_view answer);

  /// The model called a tool, so later text starts a new paragraph. If a retry contradicted what was sent in
  /// this step, returns the step's text as a paragraph.
  std::string end_step();

  /// Returns `text` as a paragraph between two steps.
  std::string insert_paragraph(std::string_view text);

 private:
  /// Both are of the current step, without leading space.
  std::string text_;
  std::string sent_;
  /// How much of the two is known to be the same.
  std::size_t agreed_{};
  bool after_earlier_step_{};
};

} // namespace holdfast
