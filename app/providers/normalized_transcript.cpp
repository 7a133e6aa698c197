#include "app/providers/normalized_transcript.hpp"

#include <unordered_set>

#include "app/providers/call_identifiers.hpp"
#include "app/providers/json_slice.hpp"
#include "app/providers/rejected_content.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

/// The system prompt has the time of the first entry. Later ones get theirs once this much has passed, so the
/// model knows the time and the request's prefix never changes.
constexpr duration min_timestamp_interval = 2min;

constexpr std::string_view note_label = "[Note from the gateway]\n";
constexpr std::string_view continue_text = "[Note from the gateway]\nContinue.";
constexpr std::string_view withheld_text = "[Left out: the model's provider rejected this text.]";

speaker get_prompt_role(const entry& item) {
  if (item.source == provenance::announcement || item.source == provenance::summary) return speaker::user;
  if (item.source == provenance::guidance || item.source == provenance::notice) return speaker::system;
  return item.role;
}

std::string_view get_label(const entry& item) {
  if (item.source == provenance::announcement)
    return "[Automatic report from a task, subagent or schedule. The user did not write it.]\n";
  if (item.source == provenance::summary) return "[Summary of the earlier part of this conversation]\n";
  if (item.source == provenance::notice) return "[The gateway showed the user this notice]\n";
  return get_prompt_role(item) == speaker::system ? note_label : "";
}

/// Servers reject a history whose arguments are not a JSON object.
bool is_json_object(std::string_view text) {
  std::array<unsigned char, 4096> buffer;
  json::monotonic_resource memory{buffer.data(), buffer.size()};
  json::error_code error;
  return json::parse(text, error, &memory).is_object();
}

/// Appends messages, and inserts those that the profile's role order requires between them.
class message_sequence {
 public:
  explicit message_sequence(role_constraint constraint) : constraint_(constraint) {}

  std::string_view store_text(std::string text) {
    return transcript_.owned_texts.emplace_back(std::move(text));
  }

  void append_message(speaker role, std::span<const message_part> parts) {
    if (parts.empty()) return;
    if (role == speaker::system && constraint_ != role_constraint::any) role = speaker::user;
    if (role == speaker::assistant && !has_user_message_)
      append_text(speaker::user, "[The conversation began before this point.]");
    const bool must_alternate = constraint_ == role_constraint::alternating;
    if (must_alternate && role == speaker::user && is_last_role(speaker::tool))
      append_text(speaker::assistant, "[Waiting for the next message.]");
    // The request for the later answer ended with this text.
    if (role == speaker::assistant && is_last_role(speaker::assistant))
      append_text(speaker::user, continue_text);
    if (!must_alternate || role != speaker::user || !is_last_role(speaker::user))
      sizes_.emplace_back(role, 0);
    sizes_.back().second += parts.size();
    transcript_.parts.append_range(parts);
    has_user_message_ = has_user_message_ || role == speaker::user;
  }

  void append_text(speaker role, std::string_view text) {
    const message_part part{part_kind::text, text};
    append_message(role, {&part, 1});
  }

  normalized_transcript finish_transcript() {
    // A last assistant message would be taken as the start of the answer.
    if (!has_user_message_ || is_last_role(speaker::assistant)) append_text(speaker::user, continue_text);
    transcript_.messages.reserve(sizes_.size());
    for (std::span<const message_part> rest = transcript_.parts; const auto& [role, part_count] : sizes_) {
      transcript_.messages.push_back({role, rest.first(part_count)});
      rest = rest.subspan(part_count);
    }
    return std::move(transcript_);
  }

 private:
  bool is_last_role(speaker role) const { return !sizes_.empty() && sizes_.back().first == role; }

  role_constraint constraint_;
  normalized_transcript transcript_;
  /// The role and the number of parts of each message.
  std::vector<std::pair<speaker, std::size_t>> sizes_;
  bool has_user_message_{};
};

class transcript_normalizer {
 public:
  explicit transcript_normalizer(const model_prompt& prompt)
      : prompt_(prompt),
        profile_(prompt.options.profile),
        context_(prompt.context),
        rejected_(collect_rejected_content(prompt)),
        origin_(make_block_origin(profile_.api, prompt.target)),
        output_(profile_.role_order),
        updates_(prompt.updates),
        timestamp_(context_.empty() ? wall_time{} : context_.front()->at) {}

  normalized_transcript normalize_entries() {
    for (std::size_t index = 0; index < context_.size(); ++index) {
      append_updates(index);
      const auto& item = *context_[index];
      if (item.request) append_retry_instruction(*item.request);
      const auto role = get_prompt_role(item);
      if (role == speaker::assistant)
        index = append_step(index);
      else if (role == speaker::tool)
        append_orphan_results(index);
      else
        append_input(index, role);
    }
    append_updates(context_.size());
    append_retry_instruction(prompt_.options.record);
    return output_.finish_transcript();
  }

 private:
  struct stored_result {
    const tool_result_block* block{};
    std::size_t entry_index{};
  };

  void append_note(std::string_view text) {
    output_.append_text(speaker::system, output_.store_text(std::string{note_label}.append(text)));
  }

  void append_retry_instruction(const request_record& record) {
    if (record.retry_instruction) append_note(*record.retry_instruction);
  }

  /// An update goes before the user's messages that lead to its answer, so that those stay last.
  void append_updates(std::size_t index) {
    const auto is_due = [&](const prompt_update& update) {
      return update.entry_index <= index ||
             std::ranges::all_of(context_.subspan(index, update.entry_index - index),
                                 [](const shared_entry& item) { return item->source == provenance::input; });
    };
    for (; !updates_.empty() && is_due(updates_.front()); updates_ = updates_.subspan(1))
      append_note(updates_.front().text);
  }

  /// Empty if it can be sent.
  std::string_view explain_omission(const attachment_block& attachment,
                                    const loaded_attachment& content) const {
    if (content.form == attachment_form::left_out) return content.data;
    if (content.form == attachment_form::text) return {};
    if (content.form == attachment_form::image ? !profile_.supports_images : !profile_.supports_pdf)
      return profile_.supports_images ? "this model cannot read PDFs" : "this model reads only text";
    if (content.form == attachment_form::image && std::ssize(content.data) > profile_.max_image_bytes)
      return "it is too large for this model";
    return rejected_.attachment_digests.contains(attachment.digest) ? "the model's provider refused it" : "";
  }

  /// Adds images and PDFs to `parts_`, and text files and omissions to `text`.
  void collect_attachments(const entry& item, std::string& text) {
    for (const auto& part : item.blocks) {
      const auto* attachment = std::get_if<attachment_block>(&part);
      if (!attachment) continue;
      const auto& content = prompt_.attachments.at(attachment->digest);
      const auto omission = explain_omission(*attachment, content);
      if (omission.empty() && content.form != attachment_form::text) {
        parts_.push_back({.kind = content.form == attachment_form::image ? part_kind::image : part_kind::pdf,
                          .content = content.data,
                          .attachment = attachment});
        continue;
      }
      text.append(text.empty() ? "" : "\n").append("[Attached file ");
      append_quoted(text, attachment->name);
      if (omission.empty())
        text.append("]\n").append(content.data).append("\n[End of the file]");
      else
        text += fmt::format(" ({}, {} bytes) is not shown: {}]", attachment->media_type, attachment->size,
                            omission);
    }
  }

  /// Appends `text` and the collected `parts_` as one message.
  void flush_input(speaker role, std::string_view text) {
    const bool has_media = !parts_.empty();
    if (!trim(text).empty()) parts_.insert(parts_.begin(), {part_kind::text, text});
    output_.append_message(has_media ? speaker::user : role, parts_);
    parts_.clear();
  }

  void append_input(std::size_t index, speaker role) {
    const auto& item = *context_[index];
    std::string text;
    if (std::chrono::abs(item.at - timestamp_) >= min_timestamp_interval) {
      timestamp_ = item.at;
      text.append("[").append(format_local_time(item.at, prompt_.zone)).append("] ");
    }
    text.append(get_label(item));
    if (rejected_.is_withheld(index))
      return flush_input(role, output_.store_text(text.append(withheld_text)));
    if (const auto* only = item.blocks.size() == 1 ? std::get_if<text_block>(item.blocks.data()) : nullptr;
        only && text.empty())
      return flush_input(role, only->text);
    text.append(text_of(item.blocks));
    collect_attachments(item, text);
    flush_input(role, output_.store_text(std::move(text)));
  }

  std::string_view assign_call_id(const entry& item, std::string_view stored_id) {
    const bool is_own_id = item.model == prompt_.target.name;
    if (is_valid_call_id(stored_id, profile_.tool_call_id_format, is_own_id) &&
        call_ids_.insert(stored_id).second)
      return stored_id;
    for (auto salt = call_ids_.size();; ++salt)
      if (const auto id = output_.store_text(derive_call_id(stored_id, salt)); call_ids_.insert(id).second)
        return id;
  }

  /// Appends an assistant entry and the results that follow it. Returns the index of the last entry used.
  std::size_t append_step(std::size_t index) {
    const auto& item = *context_[index];
    const bool is_withheld = rejected_.is_withheld(index);
    const bool keeps_reasoning =
        profile_.supports_reasoning_replay && index >= rejected_.reasoning_start_index && !is_withheld;
    calls_.clear();
    for (const auto& part : item.blocks) {
      if (const auto* words = std::get_if<text_block>(&part); words && !trim(words->text).empty())
        parts_.push_back({part_kind::text, is_withheld ? withheld_text : std::string_view{words->text}});
      if (const auto* opaque = std::get_if<provider_block>(&part);
          opaque && keeps_reasoning && opaque->origin == origin_)
        parts_.push_back({part_kind::provider_data, opaque->data});
      if (const auto* call = std::get_if<tool_call_block>(&part)) {
        parts_.push_back({.kind = part_kind::tool_call,
                          .content = !is_withheld && is_json_object(call->arguments)
                                         ? std::string_view{call->arguments}
                                         : "{}",
                          .call_id = assign_call_id(item, call->id),
                          .tool_name = is_valid_tool_name(call->name)
                                           ? std::string_view{call->name}
                                           : output_.store_text(sanitize_tool_name(call->name))});
        calls_.emplace_back(call->id, parts_.back());
      }
    }
    // Reasoning that led to nothing is rejected.
    if (std::ranges::any_of(parts_,
                            [](const message_part& part) { return part.kind != part_kind::provider_data; }))
      output_.append_message(speaker::assistant, parts_);
    parts_.clear();
    if (calls_.empty()) return index;
    auto end_index = index + 1;
    while (end_index < context_.size() && context_[end_index]->role == speaker::tool) ++end_index;
    append_results(index + 1, end_index);
    append_result_attachments(index + 1, end_index);
    return end_index - 1;
  }

  /// Results are stored as they finish. A chat template may show no ids, and pair them by position.
  void append_results(std::size_t begin_index, std::size_t end_index) {
    std::multimap<std::string_view, stored_result> results;
    for (auto index = begin_index; index < end_index; ++index)
      for (const auto& part : context_[index]->blocks)
        if (const auto* result = std::get_if<tool_result_block>(&part))
          results.emplace(result->id, stored_result{result, index});
    for (auto [stored_id, part] : calls_) {
      part.kind = part_kind::tool_result;
      part.content = "No result was recorded for this call. It may or may not have taken effect.";
      part.is_error = true;
      if (const auto found = results.lower_bound(stored_id);
          found != results.end() && found->first == stored_id) {
        const auto [result, entry_index] = found->second;
        part.content = rejected_.is_withheld(entry_index) ? withheld_text : std::string_view{result->text};
        part.is_error = result->is_error;
        results.erase(found);
      }
      parts_.push_back(part);
    }
    output_.append_message(speaker::tool, parts_);
    parts_.clear();
    for (const auto& [stored_id, result] : results) append_orphan_result(*result.block, result.entry_index);
  }

  /// Chat Completions allows images only in a user message.
  void append_result_attachments(std::size_t begin_index, std::size_t end_index) {
    std::string text;
    for (auto index = begin_index; index < end_index; ++index)
      if (!rejected_.is_withheld(index)) collect_attachments(*context_[index], text);
    if (!text.empty() || !parts_.empty())
      flush_input(
          speaker::user,
          output_.store_text("[Files from the tool results above. The user did not send them.]\n" + text));
  }

  void append_orphan_result(const tool_result_block& result, std::size_t entry_index) {
    if (rejected_.is_withheld(entry_index)) return;
    output_.append_text(
        speaker::user,
        output_.store_text(fmt::format("[Result of an earlier call of {}. The user did not write it.]\n{}",
                                       sanitize_tool_name(result.name), result.text)));
  }

  void append_orphan_results(std::size_t index) {
    for (const auto& part : context_[index]->blocks)
      if (const auto* result = std::get_if<tool_result_block>(&part)) append_orphan_result(*result, index);
  }

  const model_prompt& prompt_;
  const learned_profile& profile_;
  std::span<const shared_entry> context_;
  rejected_content rejected_;
  std::string origin_;
  message_sequence output_;
  std::span<const prompt_update> updates_;
  wall_time timestamp_;
  std::unordered_set<std::string_view> call_ids_;
  /// The message that is being built.
  std::vector<message_part> parts_;
  /// The current step's calls, each with its stored id.
  std::vector<std::pair<std::string_view, message_part>> calls_;
};

} // namespace

normalized_transcript normalize_transcript(const model_prompt& prompt) {
  return transcript_normalizer{prompt}.normalize_entries();
}

} // namespace holdfast
