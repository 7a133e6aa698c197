// What a request says, before any API has given it a form.
#pragma once

#include <map>
#include <set>
#include <span>

#include <cctz/time_zone.h>

#include "app/workspace/prompt_history.hpp"
#include "config/settings.hpp"
#include "messages/thinking.hpp"
#include "messages/tool.hpp"

namespace holdfast {

enum class attachment_form { image, pdf, text, left_out };

struct loaded_attachment {
  attachment_form form{};
  /// Base64 for an image or a PDF, the text itself, or why it is left out.
  std::string data;
};
/// By digest.
using loaded_attachments = std::map<std::string, loaded_attachment>;

/// A model's profile, with what its server's rejections have added to it.
struct learned_profile : model_profile {
  model_api api{};
  std::set<thinking_level> rejected_levels;
  std::set<std::string> rejected_tools;
  std::optional<int> max_output_tokens;
};

/// All that a repair may change.
struct request_options {
  /// Remembered for the model, once a request has succeeded with it.
  learned_profile profile;
  /// Stored with the answer.
  request_record record;
  /// For this call only.
  std::optional<int> max_output_tokens;
};

struct encoded_tools {
  /// A JSON list in the API's form, or empty.
  std::string json_text;
  /// In the order of that list.
  std::vector<std::string> names;
  /// Each names a tool or a parameter that was left out, and the cause.
  std::vector<std::string> warnings;
};

struct model_prompt {
  const resolved_model& target;
  const request_options& options;
  /// The part of the system prompt that sessions share, as a JSON string.
  std::string_view system_quoted = "\"\"";
  /// The rest of it.
  std::string_view system_tail;
  std::span<const prompt_update> updates;
  /// As `encoded_tools::json_text`.
  std::string_view tools;
  std::span<const shared_entry> context;
  const loaded_attachments& attachments;
  cctz::time_zone zone;
  std::optional<thinking_level> thinking;
};

/// An estimate for the system prompt, its updates and the tools.
std::int64_t estimate_fixed_tokens(const model_prompt& prompt);

/// The thinking level, unless the server has rejected it.
std::optional<thinking_level> get_thinking_level(const model_prompt& prompt);

/// The supported effort that is nearest to the thinking level. Empty for the provider's default.
std::string_view select_effort(const model_prompt& prompt);

/// The configured limit, cut to what the context window leaves. Empty if the request needs none.
std::optional<int> select_output_limit(const model_prompt& prompt);

/// Marks the provider blocks that only this model gets back.
std::string make_block_origin(model_api api, const resolved_model& target);

/// Such as "Sat 2027-01-02 14:05 +01:00".
std::string format_local_time(wall_time time, const cctz::time_zone& zone);

} // namespace holdfast
