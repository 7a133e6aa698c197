#include "app/workspace/prompt_files.hpp"

#include "app/io/files.hpp"

namespace holdfast {
namespace {

constexpr duration prompt_file_retention = 7 * 24h;

/// False if the file does not exist.
bool touch_prompt_file(const std::filesystem::path& file) {
  std::error_code error;
  std::filesystem::last_write_time(file, std::chrono::file_clock::now(), error);
  return !error;
}

void remove_expired_prompt_files(const std::filesystem::path& directory) {
  const auto expiry_time = std::chrono::file_clock::now() - prompt_file_retention;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator{directory, error})
    if (file.last_write_time(error) < expiry_time) std::filesystem::remove(file, error);
}

} // namespace

result<done> save_prompt_version(const std::filesystem::path& directory, const prompt_version& version) {
  if (touch_prompt_file(directory / version.id)) return done{};
  remove_expired_prompt_files(directory);
  return make_directories(directory).and_then([&](done) {
    return write_file_atomically(directory / version.id, json::serialize(to_json(version.sections)));
  });
}

shared_prompt_version load_prompt_version(const std::filesystem::path& directory,
                                          const std::string& version_id) {
  const auto file = directory / std::filesystem::path{version_id}.filename();
  auto sections = read_file(file).and_then(parse_json).and_then(from_json<std::vector<prompt_section>>);
  if (!sections) return nullptr;
  touch_prompt_file(file);
  auto version = make_prompt_version(get_visibility(version_id), std::move(*sections));
  return version->id == version_id ? version : nullptr;
}

} // namespace holdfast
