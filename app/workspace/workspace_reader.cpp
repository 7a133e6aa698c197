#include "app/workspace/workspace_reader.hpp"

#include <algorithm>

#include "app/io/files.hpp"
#include "app/tools/files/confinement.hpp"
#include "app/workspace/skill_file.hpp"
#include "messages/text.hpp"

namespace holdfast {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = 4 * 1024 * 1024;
constexpr std::size_t max_name_bytes = 128;
constexpr std::size_t max_description_bytes = 1024;
/// Skills may be sorted into groups, one level deep.
constexpr int max_skill_depth = 2;

/// Without a byte-order mark, and with "\n" for every kind of line end.
std::string normalised(std::string_view text) {
  text = without_byte_order_mark(text);
  std::string out;
  out.reserve(text.size());
  for (char previous = 0; const char c : text) {
    if (std::exchange(previous, c) != '\r' || c != '\n') out.push_back(c == '\r' ? '\n' : c);
  }
  return out;
}

std::string note_name(cctz::civil_day day) {
  return fmt::format("memory/{:04}-{:02}-{:02}.md", day.year(), day.month(), day.day());
}

struct reader {
  const agent_settings& agent;
  const state_paths& paths;
  const std::function<void(const fs::path&)>& before_reading;
  workspace_contents contents{};
  std::map<std::string, skill> skills{};
  std::size_t characters_left = max_total_characters;

  result<std::string> read_text(const fs::path& file) const {
    before_reading(file);
    struct stat facts{};
    if (::stat(file.c_str(), &facts) != 0) return file_failure("read", file);
    if (is_own_file(facts, paths))
      return failure(error_code::invalid, "it is a link to one of the gateway's own files");
    const auto bytes = read_file(file, max_file_bytes);
    if (!bytes) return std::unexpected{bytes.error()};
    if (!is_text(*bytes)) return failure(error_code::invalid, "it is not UTF-8 text; save it as UTF-8");
    return std::string{trim(normalised(*bytes))};
  }

  void report(const fs::path& file, std::string_view problem) {
    contents.problems.push_back(valid_utf8(fmt::format("{} {}", file.string(), problem)));
  }

  void add_file(std::string name, readership shown_to) {
    const auto file = agent.workspace / name;
    auto text = read_text(file);
    if (text ? text->empty() : text.error().code == error_code::not_found) return;
    if (text && characters_left == 0)
      text = failure(error_code::invalid,
                     fmt::format("the files before it fill the {} characters", max_total_characters));
    if (!text) {
      report(file, "is left out: " + text.error().message);
      text = valid_utf8(fmt::format("[This file is left out: {}]", text.error().message));
    } else {
      const auto length = characters_in(*text);
      const auto allowed = std::min({length, max_file_characters, characters_left});
      characters_left -= allowed;
      if (allowed < length) {
        report(file, fmt::format("is cut to {} of its {} characters", allowed, length));
        const auto bytes = text->size() * allowed / length;
        text = clip_middle(std::move(*text), bytes);
      }
    }
    contents.files.push_back({std::move(name), shown_to, std::move(*text)});
  }

  /// False if the folder is no skill.
  bool add_skill(const fs::path& folder) {
    const auto file = folder / "SKILL.md";
    const auto summary = read_text(file).and_then([](const std::string& text) { return parse_skill(text); });
    if (!summary) {
      if (summary.error().code == error_code::not_found) return false;
      report(file, "is left out: " + summary.error().message);
      return true;
    }
    const auto stated = summary->name.empty() ? valid_utf8(folder.filename().string()) : summary->name;
    const std::string name{first_bytes(stated, max_name_bytes)};
    const bool wanted = !agent.skills || std::ranges::contains(*agent.skills, name);
    if (summary->hidden || !wanted || skills.contains(name)) return true;
    if (const auto place = confine({agent.workspace, paths}, file.native(), file_use::read); !place)
      report(file, "is left out, because the model could not read it: " + place.error().message);
    else if (skills.size() < max_skills)
      skills[name] = {name, std::string{first_bytes(summary->description, max_description_bytes)}, file};
    else
      report(file, fmt::format("is left out: there are over {} skills", max_skills));
    return true;
  }

  void add_skills(const fs::path& root, int depth = 1) {
    before_reading(root);
    std::error_code fault;
    std::vector<fs::path> folders;
    for (fs::directory_iterator item{root, fault}, end; !fault && item != end; item.increment(fault))
      if (std::error_code ignored;
          item->is_directory(ignored) && !item->path().filename().string().starts_with('.'))
        folders.push_back(item->path());
    std::ranges::sort(folders);
    for (const auto& folder : folders)
      if (!add_skill(folder) && depth < max_skill_depth) add_skills(folder, depth + 1);
  }
};

} // namespace

workspace_contents read_workspace(const agent_settings& agent, const state_paths& paths,
                                  cctz::civil_day today,
                                  const std::function<void(const fs::path&)>& before_reading) {
  reader source{agent, paths, before_reading};
  before_reading(agent.workspace);
  // Those that change most often come last, so that providers' caches keep the rest.
  for (const auto* name : {"AGENTS.md", "TOOLS.md"}) source.add_file(name, readership::subagent);
  for (const auto* name : {"SOUL.md", "IDENTITY.md"}) source.add_file(name, readership::anyone);
  for (const auto* name : {"USER.md", "BOOTSTRAP.md", "MEMORY.md"}) source.add_file(name, readership::owner);
  for (const auto day : {today - 1, today}) source.add_file(note_name(day), readership::owner);
  // The first to define a name has it.
  for (const auto& root :
       {agent.workspace / "skills", agent.workspace / ".agents" / "skills", paths.skills()})
    source.add_skills(root);
  for (auto& [name, found] : source.skills) source.contents.skills.push_back(std::move(found));
  return std::move(source.contents);
}

} // namespace holdfast
