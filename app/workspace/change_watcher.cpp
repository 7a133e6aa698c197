#include "app/workspace/change_watcher.hpp"

#include <sys/inotify.h>

namespace holdfast {

change_watcher::change_watcher(boost::asio::io_context& io)
    : inotify_(::inotify_init1(IN_CLOEXEC)), events_(io) {
  if (inotify_ < 0) return;
  events_.assign(inotify_);
  await_change();
}

bool change_watcher::watch(std::filesystem::path path) const {
  constexpr std::uint32_t appears = IN_MASK_ADD | IN_CREATE | IN_MOVED_TO | IN_DELETE_SELF | IN_MOVE_SELF;
  std::error_code ignored;
  // On a folder, IN_MODIFY would report each write to any file in it.
  auto events = appears | (is_directory(path, ignored) ? IN_DELETE | IN_MOVED_FROM : IN_MODIFY | IN_ATTRIB);
  while (::inotify_add_watch(inotify_, path.c_str(), events) < 0) {
    if ((errno != ENOENT && errno != ENOTDIR) || !path.has_relative_path()) return false;
    path = path.parent_path();
    events = appears;
  }
  return true;
}

void change_watcher::await_change() {
  events_.async_read_some(boost::asio::buffer(discarded_),
                          [this](boost::system::error_code fault, std::size_t) {
                            if (fault) return;
                            ++generation_;
                            await_change();
                          });
}

} // namespace holdfast
