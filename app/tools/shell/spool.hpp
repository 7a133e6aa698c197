// The folders in which runners keep what became of their commands. Everything here blocks.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "app/io/files.hpp"
#include "app/programs/runner/protocol.hpp"
#include "messages/ids.hpp"
#include "messages/time.hpp"

namespace holdfast {

struct shell_job {
  std::string command;
  std::filesystem::path workdir;
  std::map<std::string, std::string> environment;
  /// Zero means no limit.
  duration timeout{};
  runner::input_mode input = runner::input_mode::none;
};

struct command_never_began {
  std::string reason;
};

struct command_running {
  /// Connected to the runner, which closes it at the end. None if the runner is just coming or going.
  file_descriptor control;
  /// Set if this look started the runner.
  pid_t new_child{};
};

struct command_ended {
  runner::ending how = runner::ending::exited;
  int code{};
  std::string output;
};

/// It began, and its runner died without a result. The command itself may live on.
struct command_lost {};

using command_state = std::variant<command_never_began, command_running, command_ended, command_lost>;

bool send_to_runner(int control, runner::packet kind, std::string_view payload = {});

struct runner_packet {
  runner::packet kind = runner::packet::output;
  std::string payload;
};

/// Never waits. Nothing if no packet has come yet, and an error once the runner has hung up.
result<std::optional<runner_packet>> receive_from_runner(int control);

class spool {
 public:
  spool(std::filesystem::path root, std::filesystem::path runner_program)
      : root_(std::move(root)), runner_program_(std::move(runner_program)) {}

  /// An error means that the folder cannot be read just now, and says nothing of the command.
  result<command_state> look(call_id call) const;
  /// As `look`, but starts the command if it provably never began.
  result<command_state> launch(call_id call, const shell_job& job) const;

  /// At most a tenth of a second old.
  std::string output_so_far(call_id call) const;
  /// Waits for the runner to take it. `last` closes the command's input.
  result<done> write_input(call_id call, std::string_view bytes, bool last) const;
  /// Does not wait for the end.
  void ask_to_stop(call_id call) const;

  std::vector<call_id> calls() const;
  void remove(call_id call) const;

 private:
  std::filesystem::path folder_of(call_id call) const { return root_ / std::to_string(call.value); }
  result<command_state> inspect(call_id call, const shell_job* to_start) const;
  result<command_running> start_runner(call_id call, int folder, const shell_job& job) const;

  std::filesystem::path root_;
  std::filesystem::path runner_program_;
};

} // namespace holdfast
