#pragma once

#include "app/providers/answer_text_filter.hpp"
#include "app/providers/provider_error.hpp"
#include "messages/transcript.hpp"

namespace holdfast {

enum class stream_stage {
  open,     // what has come is no answer yet
  answered, // it has a finish reason; only its usage may follow
  closed
};

struct text_delta {
  std::string text;
  /// It replaces all earlier deltas.
  bool replaces{};
};

/// An answer as it streams in, the same for every API.
struct answer_draft {
  std::vector<block> blocks;
  std::optional<token_usage> usage;
  stream_stage stage{};
  /// It stopped at its output limit.
  bool is_truncated{};
  /// The model declined in its own words. Those are the answer, and its calls are dropped.
  bool has_refusal_text{};
  std::optional<provider_error> error;

  /// The text block at the end, which is added if need be.
  std::string& open_text();

  /// Takes the finish reason of any API. One that does not mean a usable answer sets `error`.
  void apply_stop_reason(std::string_view reason);

  /// The visible text that was added since the last call, joined as `text_of` joins blocks.
  text_delta pop_text_delta();

  /// Makes the blocks fit for the transcript: valid UTF-8, without markup, and none empty. Sets `error` if
  /// the answer only describes a call of one of `tool_names`. The session makes the calls' ids unique.
  void finalize_blocks(std::span<const std::string> tool_names);

  bool is_empty() const;

 private:
  answer_text_filter stream_filter_;
  std::size_t fed_block_index_{};
  std::size_t fed_bytes_{};
  std::size_t reported_bytes_{};
};

} // namespace holdfast
