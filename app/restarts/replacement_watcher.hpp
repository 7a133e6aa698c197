#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <list>
#include <set>
#include <string>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include "messages/time.hpp"

namespace holdfast {

/// Tells when a path comes to name other bytes: the file was written or replaced, or a link on the way moved.
class replacement_watcher {
 public:
  explicit replacement_watcher(boost::asio::io_context& io);

  /// `changed` follows once the path has been left alone for `quiet`, since people save in several steps.
  void watch(std::filesystem::path file, duration quiet, std::function<void()> changed);

 private:
  struct subject {
    std::filesystem::path file;
    duration quiet;
    std::function<void()> changed;
    boost::asio::steady_timer timer;
    /// The names that matter, each with the watch on its folder.
    std::set<std::pair<int, std::string>> entries;
  };

  void arm(subject& watched);
  void arm_path(subject& watched, const std::filesystem::path& path, int links_left);
  void read_events();
  void stir(subject& watched);

  boost::asio::posix::stream_descriptor events_;
  std::list<subject> subjects_;
  std::array<char, 4096> buffer_{};
};

} // namespace holdfast
