#include "app/cli/story_text.hpp"

namespace holdfast {

std::string story_text(const run_story& story) {
  if (story.events.empty()) return "The journal no longer has this run.";
  std::vector<std::string> lines;
  auto boot = boot_of(story.events.front().id);
  for (const auto& event : story.events) {
    if (std::exchange(boot, boot_of(event.id)) != boot_of(event.id)) {
      const auto row = std::ranges::find(story.boots, boot, &boot_row::id);
      const bool crashed = row != story.boots.end() && row->unclean;
      lines.push_back(fmt::format("{:11}-- boot {}{} --", "", boot, crashed ? ", after a crash" : ""));
    }
    auto name = event.event;
    std::ranges::replace(name, '_', ' ');
    const std::chrono::duration<double> since = event.at - story.events.front().at;
    lines.push_back(
        fmt::format("{:8.3f}s  {}{}{}", since.count(), name, event.detail.empty() ? "" : ": ", event.detail));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

} // namespace holdfast
