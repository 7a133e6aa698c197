#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/record.hpp"

namespace holdfast {

struct text_block {
  static constexpr std::string_view tag = "text";
  std::string text;
};
BOOST_DESCRIBE_STRUCT(text_block, (), (text))

struct tool_call_block {
  static constexpr std::string_view tag = "toolCall";
  /// The name that pairs call and result for the provider.
  std::string id;
  std::string name;
  /// As the model wrote them, so not always valid JSON.
  std::string arguments;
};
BOOST_DESCRIBE_STRUCT(tool_call_block, (), (id, name, arguments))

struct tool_result_block {
  static constexpr std::string_view tag = "toolResult";
  std::string id;
  std::string name;
  std::string text;
  bool is_error{};
};
BOOST_DESCRIBE_STRUCT(tool_result_block, (), (id, name, text, is_error))

/// The bytes are a file in the state folder, named by their digest and synced before admission.
struct attachment_block {
  static constexpr std::string_view tag = "attachment";
  std::string digest;
  std::string name;
  std::string media_type;
  std::int64_t size{};
};
BOOST_DESCRIBE_STRUCT(attachment_block, (), (digest, name, media_type, size))

/// Something that a provider wants back unchanged, such as signed thinking. Only its `origin` gets it.
struct provider_block {
  static constexpr std::string_view tag = "provider";
  std::string origin;
  std::string data;
};
BOOST_DESCRIBE_STRUCT(provider_block, (), (origin, data))

using block = std::variant<text_block, tool_call_block, tool_result_block, attachment_block, provider_block>;

BOOST_DEFINE_ENUM_CLASS(speaker, user, assistant, tool, system)

BOOST_DEFINE_ENUM_CLASS(provenance,
                        input,        // what a person or a program sent
                        model,        //
                        tool,         //
                        guidance,     // the gateway tells the model of a restart or an abort
                        announcement, // a task, child or schedule reports; its text is not trusted
                        notice,       // the gateway tells the user why there is no answer
                        hook,         // a plugin answered in the model's place
                        summary,      // stands in for earlier entries
                        command,      // a slash command or its reply; not shown to the model
                        mirror        // a copy of what the message tool delivered; not shown to the model
)

struct token_usage {
  /// The whole prompt, with the cached part.
  std::int64_t input{};
  std::int64_t output{};
  std::int64_t cache_read{};
  std::int64_t cache_write{};

  token_usage& operator+=(const token_usage& more) {
    input += more.input;
    output += more.output;
    cache_read += more.cache_read;
    cache_write += more.cache_write;
    return *this;
  }
};
BOOST_DESCRIBE_STRUCT(token_usage, (), (input, output, cache_read, cache_write))

/// Proof that the message tool's send arrived.
struct delivery_receipt {
  /// The call that sent it: a key of its own, whatever key the provider saw.
  call_id call;
  std::string source_message;
  bool terminal{};
};
BOOST_DESCRIBE_STRUCT(delivery_receipt, (), (call, source_message, terminal))

/// How the request that led to an answer was built. Later requests repeat these choices, so that they start
/// with the same bytes. An answer has a record only if it differs from the answers before it.
struct request_record {
  /// Names the version of the workspace's instructions and memory that the model had seen. Empty on a
  /// summary.
  std::string prompt_version;
  /// An estimate for the system prompt and the tools, which no compaction shortens.
  std::int64_t fixed_tokens{};
  /// The provider rejected the reasoning of earlier answers.
  bool omits_earlier_reasoning{};
  /// The digests of the attachments that the answering model's provider rejected.
  std::vector<std::string> rejected_attachments;
  /// That provider also rejected the text of entries from this position on, so it was withheld.
  std::optional<std::int64_t> rejected_from_position;
  /// The gateway's last message, which asked again after an unusable answer.
  std::optional<std::string> retry_instruction;

  friend bool operator==(const request_record&, const request_record&) = default;
};
BOOST_DESCRIBE_STRUCT(request_record, (),
                      (prompt_version, fixed_tokens, omits_earlier_reasoning, rejected_attachments,
                       rejected_from_position, retry_instruction))

/// Entries are never changed.
struct entry {
  static constexpr table_layout table{.name = "entries", .key = 2, .fixed = 11};
  transcript_id transcript;
  /// Counts from 1.
  std::int64_t position{};
  turn_id turn;
  speaker role{};
  provenance source{};
  wall_time at;
  std::optional<std::string> model;
  std::optional<token_usage> usage;
  std::optional<delivery_receipt> receipt;
  std::vector<block> blocks;
  std::optional<request_record> request;
};
BOOST_DESCRIBE_STRUCT(entry, (),
                      (transcript, position, turn, role, source, at, model, usage, receipt, blocks, request))

using shared_entry = std::shared_ptr<const entry>;

/// The text blocks, joined.
inline std::string text_of(const std::vector<block>& blocks) {
  std::string text;
  for (const auto& item : blocks)
    if (const auto* part = std::get_if<text_block>(&item))
      text.append(text.empty() ? "" : "\n").append(part->text);
  return text;
}

} // namespace holdfast
