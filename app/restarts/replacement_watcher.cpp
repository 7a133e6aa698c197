#include "app/restarts/replacement_watcher.hpp"

#include <sys/inotify.h>

#include "app/io/files.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace fs = std::filesystem;

replacement_watcher::replacement_watcher(boost::asio::io_context& io) : events_(io) {
  if (const int descriptor = ::inotify_init1(IN_CLOEXEC); descriptor >= 0) {
    events_.assign(descriptor);
    read_events();
  } else {
    log_scope{"gateway"}.warn("edits and updates take effect only at a restart: {}",
                              file_failure("watch", "files").error().message);
  }
}

void replacement_watcher::watch(fs::path file, duration quiet, std::function<void()> changed) {
  if (!events_.is_open()) return;
  arm(subjects_.emplace_back(std::move(file), quiet, std::move(changed),
                             boost::asio::steady_timer{events_.get_executor()}));
}

void replacement_watcher::arm(subject& watched) {
  watched.entries.clear();
  arm_path(watched, watched.file, 8);
}

void replacement_watcher::arm_path(subject& watched, const fs::path& path, int links_left) {
  constexpr std::uint32_t changes =
      IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVED_FROM | IN_CREATE | IN_DELETE | IN_ATTRIB;
  for (auto part = path; part.has_relative_path(); part = part.parent_path()) {
    std::error_code unreadable;
    const auto status = fs::symlink_status(part, unreadable);
    if (fs::is_directory(status)) continue;
    if (const int folder = ::inotify_add_watch(events_.native_handle(), part.parent_path().c_str(), changes);
        folder >= 0)
      watched.entries.emplace(folder, part.filename());
    if (part == path && fs::is_symlink(status) && links_left > 0)
      arm_path(watched, part.parent_path() / fs::read_symlink(part, unreadable), links_left - 1);
  }
}

void replacement_watcher::read_events() {
  events_.async_read_some(boost::asio::buffer(buffer_), [this](auto fault, std::size_t size) {
    if (fault) return;
    inotify_event event{};
    for (std::size_t offset = 0; offset < size; offset += sizeof event + event.len) {
      std::memcpy(&event, &buffer_.at(offset), sizeof event);
      const std::pair entry{event.wd, event.len > 0 ? std::string{&buffer_.at(offset + sizeof event)} : ""};
      // An event without a name is about a whole folder, or says that others were lost.
      for (auto& watched : subjects_)
        if (event.len == 0 || watched.entries.contains(entry)) stir(watched);
    }
    read_events();
  });
}

void replacement_watcher::stir(subject& watched) {
  watched.timer.expires_after(watched.quiet);
  watched.timer.async_wait([this, &watched](auto cancelled) {
    if (cancelled) return;
    arm(watched);
    watched.changed();
  });
}

} // namespace holdfast
