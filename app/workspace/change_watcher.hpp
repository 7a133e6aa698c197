#pragma once

#include <array>
#include <filesystem>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace holdfast {

/// Counts changes to files, so that what was made from them can be kept without looking at the disk.
class change_watcher {
 public:
  explicit change_watcher(boost::asio::io_context& io);

  /// Call it before reading `path`, which may be a file, a folder's listing, or missing. False if the system
  /// cannot watch it. It blocks, and is safe on any thread.
  bool watch(std::filesystem::path path) const;

  /// Rises after a change to anything watched. Asio thread only.
  std::uint64_t generation() const { return generation_; }

 private:
  void await_change();

  int inotify_;
  boost::asio::posix::stream_descriptor events_;
  std::array<char, 4096> discarded_{};
  std::uint64_t generation_{};
};

} // namespace holdfast
