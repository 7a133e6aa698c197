// Child processes that inherit nothing by accident.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <boost/asio/io_context.hpp>

#include "messages/result.hpp"

namespace holdfast {

struct settings;

struct child_plan {
  /// A bare name is looked for in this process's PATH.
  std::filesystem::path program;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  /// Which of our descriptors each of the child's is. Of the rest, 0 to 2 are /dev/null and others closed.
  std::map<int, int> descriptors;
  /// Empty means ours.
  std::filesystem::path workdir;
};

/// The child leads a session of its own, with no signal blocked or ignored. Blocks until it has executed.
result<pid_t> spawn_child(const child_plan& plan);

/// Collects the child's exit status whenever it ends, so that it leaves no zombie.
void reap_on_exit(boost::asio::io_context& io, pid_t child);

/// The same for the children that were started before this process executed itself again.
void reap_inherited_children(boost::asio::io_context& io);

/// This process's environment, secrets included.
std::map<std::string, std::string> whole_environment();

/// The same, without the gateway's secrets and what was meant for the gateway alone.
std::map<std::string, std::string> child_environment(const settings& config);

/// A program that is installed beside this one.
std::filesystem::path sibling_program(std::string_view name);

} // namespace holdfast
