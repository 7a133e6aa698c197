// One JSON document, with a line for each message.
#include "app/export/formats.hpp"
#include "app/io/time_text.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

/// The object without its closing brace, and the start of one more member that is a list.
std::string with_open_list(const json::object& members, std::string_view name) {
  auto text = json::serialize(members);
  text.pop_back();
  return fmt::format("{},\"{}\":[", text, name);
}

class json_format final : public export_format {
 public:
  explicit json_format(std::filesystem::path attachments) : attachments_(std::move(attachments)) {}

  std::string begin(const session_row& session) override {
    json::object members{{"key", session.key.value}, {"createdAt", iso_time(session.created_at)}};
    if (session.label) members.emplace("label", *session.label);
    if (session.parent) members.emplace("spawnedBy", session.parent->value);
    return with_open_list(members, "transcripts");
  }

  std::string begin_transcript(transcript_id id, std::optional<wall_time> closed_at) override {
    json::object members{{"sessionId", to_json(id)}};
    if (closed_at) members.emplace("closedAt", iso_time(*closed_at));
    has_message_ = false;
    return (std::exchange(has_transcript_, true) ? "]},\n" : "\n") + with_open_list(members, "messages");
  }

  std::string message(const entry& item) override {
    json::object members{
        {"role", name_of(item.role)}, {"source", name_of(item.source)}, {"at", iso_time(item.at)}};
    if (item.model) members.emplace("model", *item.model);
    if (item.usage) members.emplace("usage", to_json(*item.usage));
    json::array content;
    for (const auto& part : item.blocks) {
      if (std::holds_alternative<provider_block>(part)) continue;
      auto& shown = content.emplace_back(to_json(part)).as_object();
      if (const auto* file = std::get_if<attachment_block>(&part))
        shown.emplace("path", valid_utf8((attachments_ / file->digest).native()));
    }
    members.emplace("content", std::move(content));
    return (std::exchange(has_message_, true) ? ",\n" : "\n") + json::serialize(members);
  }

  std::string end() override { return "]}]}\n"; }

 private:
  std::filesystem::path attachments_;
  bool has_transcript_{};
  bool has_message_{};
};

} // namespace

std::unique_ptr<export_format> json_export(std::filesystem::path attachments) {
  return std::make_unique<json_format>(std::move(attachments));
}

} // namespace holdfast
