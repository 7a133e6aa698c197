// Whatever a person, a model or a tool wrote is set as code, where no Markdown or HTML has any effect.
#include "app/cli/output.hpp"
#include "app/export/formats.hpp"
#include "app/io/time_text.hpp"

namespace holdfast {

namespace {

/// Longer than any run of backticks in the text.
std::string fence_for(std::string_view text, std::size_t at_least) {
  std::size_t length = at_least;
  for (auto start = text.find('`'); start != std::string_view::npos;) {
    const auto end = std::min(text.find_first_not_of('`', start), text.size());
    length = std::max(length, end - start + 1);
    start = text.find('`', end);
  }
  std::string fence(length, '`');
  return fence;
}

std::string code_block(std::string_view raw, std::string_view language) {
  // Cleaned first, since dropping a control character can join two runs of backticks.
  const auto text = printable(raw);
  return fmt::format("{0}{1}\n{2}\n{0}\n\n", fence_for(text, 3), language, text);
}

std::string code_span(std::string_view raw) {
  auto text = printable(raw);
  std::ranges::replace(text, '\n', ' ');
  const auto fence = fence_for(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || text.empty() ? " " : "", text);
}

std::string heading_of(const entry& item) {
  std::string who{name_of(item.role)};
  who.front() = static_cast<char>(std::toupper(who.front()));
  const bool usual =
      item.source == provenance::input || item.source == provenance::model || item.source == provenance::tool;
  return fmt::format("### {}{}, {}{}\n\n", who, usual ? "" : fmt::format(" ({})", name_of(item.source)),
                     iso_time(item.at), item.model ? ", " + code_span(*item.model) : "");
}

class markdown_format final : public export_format {
 public:
  explicit markdown_format(std::filesystem::path attachments) : attachments_(std::move(attachments)) {}

  std::string begin(const session_row& session) override {
    return fmt::format("# Session {}\n\n{}Created {}.\n\n", code_span(session.key.value),
                       session.label ? fmt::format("Labelled {}. ", code_span(*session.label)) : "",
                       iso_time(session.created_at));
  }

  std::string begin_transcript(transcript_id /*id*/, std::optional<wall_time> closed_at) override {
    return closed_at ? fmt::format("## Transcript closed {}\n\n", iso_time(*closed_at))
                     : "## Current transcript\n\n";
  }

  std::string message(const entry& item) override {
    auto text = heading_of(item);
    for (const auto& part : item.blocks) text += std::visit([&](const auto& of) { return show(of); }, part);
    return text;
  }

  std::string end() override { return {}; }

 private:
  static std::string show(const text_block& part) { return code_block(part.text, "text"); }

  static std::string show(const tool_call_block& call) {
    return fmt::format("Calls {}:\n\n{}", code_span(call.name), code_block(call.arguments, "json"));
  }

  static std::string show(const tool_result_block& result) {
    return fmt::format("{} of {}:\n\n{}", result.is_error ? "Error" : "Result", code_span(result.name),
                       code_block(result.text, "text"));
  }

  std::string show(const attachment_block& file) const {
    return fmt::format("Attachment {} ({}, {} bytes), kept as {}\n\n", code_span(file.name),
                       code_span(file.media_type), file.size,
                       code_span((attachments_ / file.digest).native()));
  }

  static std::string show(const provider_block& /*opaque*/) { return {}; }

  std::filesystem::path attachments_;
};

} // namespace

std::unique_ptr<export_format> markdown_export(std::filesystem::path attachments) {
  return std::make_unique<markdown_format>(std::move(attachments));
}

} // namespace holdfast
