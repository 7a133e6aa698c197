#include "app/programs/runner/process_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace holdfast {

namespace {

pid_t number_at(const char* text) {
  return static_cast<pid_t>(std::strtol(text, nullptr, 10));
}

/// Zero if it has gone.
pid_t parent_of(pid_t process) {
  const int file = ::open(("/proc/" + std::to_string(process) + "/stat").c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  std::array<char, 256> line{};
  const auto size = ::read(file, line.data(), line.size() - 8);
  ::close(file);
  // "pid (name) state parent ...", where the name may hold any character.
  const char* name_end = size > 0 ? std::strrchr(line.data(), ')') : nullptr;
  return name_end ? number_at(name_end + 3) : 0;
}

} // namespace

std::multimap<pid_t, pid_t> processes_by_parent() {
  std::multimap<pid_t, pid_t> processes;
  DIR* listing = ::opendir("/proc");
  if (!listing) return processes;
  while (const auto* entry = ::readdir(listing))
    if (const pid_t process = number_at(entry->d_name); process > 0)
      processes.emplace(parent_of(process), process);
  ::closedir(listing);
  return processes;
}

void signal_descendants(int signal) {
  auto processes = processes_by_parent();
  // Parents first, so that no shell sees its child die and goes on to the next command.
  std::vector<pid_t> family{::getpid()};
  for (std::size_t next = 0; next < family.size(); ++next)
    while (const auto child = processes.extract(family[next])) {
      ::kill(child.mapped(), signal);
      family.push_back(child.mapped());
    }
}

} // namespace holdfast
