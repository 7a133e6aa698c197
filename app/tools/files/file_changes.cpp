#include "app/tools/files/file_changes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "actors/tools/arguments.hpp"
#include "app/io/crypto.hpp"
#include "app/tools/files/text_edits.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_file_bytes = 8UL << 20;

bool is_too_large(const confined_path& place) {
  return static_cast<std::size_t>(place.facts.st_size) > max_file_bytes;
}

result<std::string> content_of(const confined_path& place) {
  if (const auto usable = place.require_file(); !usable) return std::unexpected{usable.error()};
  if (is_too_large(place)) return failure(error_code::invalid, place.shown + " is larger than 8 MiB");
  return read_file(place.target_handle(), max_file_bytes);
}

std::string hash_of(std::string_view content) {
  return to_hex(sha256(content));
}

result<std::string> fingerprint_of(const confined_path& place) {
  if (!place.target) return "absent";
  // Only `write` replaces such a file, and never with one as large.
  if (is_too_large(place))
    return fmt::format("large:{}:{}:{}", place.facts.st_ino, place.facts.st_size, place.facts.st_mtime);
  return content_of(place).transform(hash_of);
}

result<std::string> new_content(const confined_path& place, const call_row& call) {
  if (place.target) {
    if (const auto usable = place.require_file(); !usable) return std::unexpected{usable.error()};
    // A rename would not ask.
    if (::access(place.target_handle().c_str(), W_OK) != 0) return file_failure("write", place.shown);
  }
  if (call.name == "write") return std::string{text_argument(call.arguments, "content")};
  const auto edits = from_json<std::vector<text_edit>>(call.arguments.at("edits"));
  if (!edits) return std::unexpected{edits.error()};
  return content_of(place).and_then([&](const std::string& content) { return apply_edits(content, *edits); });
}

/// Named by the call, so that settling finds what a crash left.
std::string draft_name(const call_row& call) {
  return fmt::format(".holdfast-{}.tmp", call.id);
}

result<done> replace(const confined_path& place, const std::string& draft, std::string_view content) {
  const int folder = place.folder.get();
  ::unlinkat(folder, draft.c_str(), 0);
  const file_descriptor file{
      ::openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, place.target ? 0600 : 0666)};
  if (!file) return file_failure("write", place.shown);
  // Only a privileged gateway can keep another's ownership.
  if (place.target) std::ignore = ::fchown(file.get(), place.facts.st_uid, place.facts.st_gid);
  if (!write_all(file.get(), content) ||
      (place.target && ::fchmod(file.get(), place.facts.st_mode & 0777) != 0) || ::fsync(file.get()) != 0 ||
      ::renameat(folder, draft.c_str(), folder, place.name.c_str()) != 0) {
    auto fault = file_failure("write", place.shown);
    ::unlinkat(folder, draft.c_str(), 0);
    return fault;
  }
  return sync_directory(place.folder_handle());
}

/// Two sessions that edit one file must not lose each other's change.
std::mutex& mutex_for(const confined_path& place) {
  static std::array<std::mutex, 16> mutexes;
  return mutexes[std::hash<std::string>{}(place.name) % mutexes.size()];
}

result<confined_path> place_of(const file_limits& limits, const call_row& call, file_use use) {
  return confine(limits, text_argument(call.arguments, "path"), use);
}

} // namespace

result<std::string> evidence_for_change(const file_limits& limits, const call_row& call) {
  const auto place = place_of(limits, call, file_use::change);
  if (!place) return std::unexpected{place.error()};
  const auto content = new_content(*place, call);
  if (!content) return std::unexpected{content.error()};
  if (content->size() > max_file_bytes)
    return failure(error_code::invalid, "the result would be larger than 8 MiB");
  return fingerprint_of(*place).transform(
      [&](const std::string& before) { return before + ' ' + hash_of(*content); });
}

result<std::string> make_change(const file_limits& limits, const call_row& call) {
  const auto use = call.name == "write" ? file_use::create : file_use::change;
  auto place = place_of(limits, call, use);
  if (!place) return std::unexpected{place.error()};
  const std::scoped_lock alone{mutex_for(*place)};
  // It may have been replaced during the wait.
  place = place_of(limits, call, use);
  if (!place) return std::unexpected{place.error()};
  const auto content = new_content(*place, call);
  if (!content) return std::unexpected{content.error()};
  return replace(*place, draft_name(call), *content).transform([&](done) {
    return fmt::format("{} {} ({} bytes).", call.name == "write" ? "Wrote" : "Edited", place->shown,
                       content->size());
  });
}

change_progress progress_of_change(const file_limits& limits, const call_row& call) {
  const auto place = place_of(limits, call, file_use::change);
  if (!place) return change_progress::unknown;
  if (place->folder) ::unlinkat(place->folder.get(), draft_name(call).c_str(), 0);
  const auto now = fingerprint_of(*place);
  if (!now) return change_progress::unknown;
  // The crash may have come between the rename and its sync.
  if (call.evidence.ends_with(' ' + *now))
    return sync_directory(place->folder_handle()) ? change_progress::made : change_progress::unknown;
  return call.evidence.starts_with(*now + ' ') ? change_progress::not_made : change_progress::unknown;
}

} // namespace holdfast
