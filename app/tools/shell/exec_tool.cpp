#include "app/tools/shell/exec_tool.hpp"

#include "actors/tools/arguments.hpp"
#include "app/io/child_process.hpp"
#include "app/text/terminal_escapes.hpp"
#include "app/tools/tool_text.hpp"
#include "config/settings.hpp"
#include "messages/session_key.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr std::size_t max_progress_bytes = 256 * 1024;
/// Linux passes no longer argument to a program.
constexpr std::size_t max_command_bytes = 128 * 1024 - 1;
/// A runner gives up on a tree that will not die before this.
constexpr duration release_patience = 20s;

bool has_nul(std::string_view text) {
  return text.contains('\0');
}

/// The runner strips escape sequences too, unless an earlier release started it.
std::string remove_control_bytes(std::string_view bytes) {
  auto text = strip_terminal_escapes(bytes);
  std::erase(text, '\0');
  return text;
}

/// With a relative folder in PATH, a file in the workdir could stand in for a program on the allow list.
std::string absolute_folders_of(const std::string& search_path) {
  std::string kept;
  std::istringstream folders{search_path};
  for (std::string folder; std::getline(folders, folder, ':');)
    if (folder.starts_with('/')) kept.append(kept.empty() ? "" : ":").append(folder);
  return kept.empty() ? "/usr/local/bin:/usr/bin:/bin" : kept;
}

result<std::map<std::string, std::string>> environment_for(const call_row& call, const settings& config) {
  auto variables = child_environment(config);
  variables["PATH"] = absolute_folders_of(variables["PATH"]);
  if (flag_argument(call.arguments, "pty")) variables["TERM"] = "dumb";
  if (const auto* overrides = argument(call.arguments, "env"))
    for (const auto& item : overrides->as_object()) {
      const std::string name = item.key();
      const std::string_view value = item.value().as_string();
      if (name.empty() || name.contains('=') || has_nul(name) || has_nul(value))
        return failure(error_code::invalid, "env has an empty name, a name with \"=\", or a NUL character");
      variables[name] = value;
    }
  variables["HOLDFAST_CALL_ID"] = std::to_string(call.id.value);
  variables["HOLDFAST_SESSION_KEY"] = call.session.value;
  variables["HOLDFAST_STATE_DIR"] = config.paths.state;
  if (config.paths.config_required) variables["HOLDFAST_CONFIG_PATH"] = config.paths.config;
  return variables;
}

/// Many programs wait for an open input, so only a command that is meant to be written to gets one.
runner::input_mode input_for(const json::value& arguments) {
  if (flag_argument(arguments, "pty")) return runner::input_mode::terminal;
  const bool attended = flag_argument(arguments, "background") || argument(arguments, "yieldMs");
  return attended ? runner::input_mode::pipe : runner::input_mode::none;
}

result<shell_job> job_for(const call_row& call, const settings& config, const agent_settings* agent) {
  if (!agent) return failure(error_code::not_found, "its agent is no longer configured");
  const auto command = text_argument(call.arguments, "command");
  const std::string workdir{text_argument(call.arguments, "workdir")};
  if (has_nul(command) || has_nul(workdir)) return failure(error_code::invalid, "it holds a NUL character");
  if (command.size() > max_command_bytes)
    return failure(error_code::invalid, "it is over 128 KiB; write a script and run that");
  auto environment = environment_for(call, config);
  if (!environment) return std::unexpected{environment.error()};
  const auto seconds = number_argument(call.arguments, "timeoutSeconds");
  return shell_job{.command = std::string{command},
                   .workdir = workdir.empty() ? agent->workspace
                                              : resolve_path(workdir, config.paths.home, agent->workspace),
                   .environment = std::move(*environment),
                   .timeout = seconds ? std::chrono::seconds{*seconds} : agent->exec_timeout,
                   .input = input_for(call.arguments)};
}

tool_finished result_of(const command_ended& ended) {
  auto text = readable_output(ended.output);
  const auto failed = [&](std::string_view why) {
    const bool needs_break = !text.empty() && !text.ends_with('\n');
    return tool_finished{.text = fmt::format("{}{}[{}]", text, needs_break ? "\n" : "", why),
                         .is_error = true,
                         .timed_out = ended.how == runner::ending::timed_out};
  };
  switch (ended.how) {
    case runner::ending::exited:
      if (ended.code != 0) return failed(fmt::format("exit code {}", ended.code));
      return {.text = text.empty() ? "[no output]" : std::move(text)};
    case runner::ending::signalled:
      return failed(fmt::format("ended by signal {}", ended.code));
    case runner::ending::timed_out:
      return failed("timed out: the command and its processes were ended");
    case runner::ending::stopped:
      return failed("stopped: the command and its processes were ended");
    case runner::ending::not_started:
      break;
  }
  return {.text = "The command did not start: " + text, .is_error = true};
}

void report_end(const tool_call& call, const command_state& state) {
  if (const auto* ended = std::get_if<command_ended>(&state)) return call.finish(result_of(*ended));
  if (const auto* unstarted = std::get_if<command_never_began>(&state))
    return call.fail("The command did not start: " + unstarted->reason);
  call.unknown("the command began, and its runner was killed before it recorded the outcome");
}

class shell {
 public:
  shell(const shell_host& host, const latest<settings>& config) : host_(host), config_(config) {}

  /// Serves `settle` too: the spool starts a command only if it never began.
  void run(const tool_call& call) {
    const auto id = call.row().id;
    const auto config = config_.get();
    const auto* agent = config->agent(agent_of(call.row().session));
    auto job = job_for(call.row(), *config, agent);
    const duration patience{number_argument(call.arguments(), "yieldMs")
                                .value_or(agent ? agent->exec_background_after.count() : 0)};

    const auto running = [this, call, patience](command_follower& follower) {
      launched(call.row().id);
      if (flag_argument(call.arguments(), "background")) {
        follower.leave();
        return to_background(call, "The command is running");
      }
      follower.leave_after(patience, [this, call] { to_background(call, "The command is still running"); });
    };
    const auto told = [this, call, shown = std::size_t{}](command_follower& follower,
                                                          const runner_packet& packet) mutable {
      if (packet.kind == runner::packet::output && shown < max_progress_bytes) {
        shown += packet.payload.size();
        call.progress(remove_control_bytes(packet.payload));
      } else if (packet.kind == runner::packet::detached) {
        follower.leave();
        to_background(
            call, fmt::format("The shell exited with code {}, and left processes running", packet.payload));
      }
    };
    // A job that cannot be made now may have been started by an earlier boot, so the spool is still asked.
    const auto ended = [this, call, fault = job ? "" : job.error().message](const command_state& state) {
      launched(call.row().id);
      if (!fault.empty() && std::holds_alternative<command_never_began>(state))
        return report_end(call, command_never_began{fault});
      report_end(call, state);
    };
    launching_.try_emplace(id);
    stop_with(call, command_follower::follow(host_, id, job ? std::optional{std::move(*job)} : std::nullopt,
                                             {running, told, ended}));
  }

  void watch(const tool_call& call) const {
    const auto ended = [call](const command_state& state) {
      // It was reported as running, so a missing folder proves nothing.
      if (std::holds_alternative<command_never_began>(state))
        return call.unknown("no trace of the command is left");
      report_end(call, state);
    };
    stop_with(call, command_follower::follow(host_, call.row().id, std::nullopt, {.ended = ended}));
  }

  void stop(call_id id) const {
    host_.pool.run([folders = host_.folders, id] { folders.ask_to_stop(id); }, [](const auto&) {});
  }

  void release(const tool_call& call) {
    const auto id = call.row().id;
    if (const auto found = launching_.find(id); found != launching_.end()) {
      found->second = call;
      return;
    }
    const auto remove = [this, call, id] {
      host_.pool.run([folders = host_.folders, id] { folders.remove(id); },
                     [call](const auto&) { call.released(); });
    };
    const auto follower =
        command_follower::follow(host_, id, std::nullopt, {.ended = [remove](const auto&) { remove(); }});
    follower->stop_command();
    follower->leave_after(release_patience, remove);
  }

 private:
  static void stop_with(const tool_call& call, const std::shared_ptr<command_follower>& follower) {
    call.on_stop([weak = std::weak_ptr{follower}] {
      if (const auto alive = weak.lock()) alive->stop_command();
    });
  }

  void launched(call_id id) {
    if (const auto waiting = launching_.extract(id); waiting && waiting.mapped()) release(*waiting.mapped());
  }

  void to_background(const tool_call& call, const std::string& what) const {
    host_.pool.run(
        [folders = host_.folders, id = call.row().id] { return readable_output(folders.output_so_far(id)); },
        [call, what](const result<std::string>& output) {
          auto text = fmt::format(
              "{0} in the background as task {1}. You will be told when it ends; until then the process tool "
              "reaches it with sessionId \"{1}\".",
              what, call.row().id);
          if (output && !output->empty()) text += "\nOutput so far:\n" + clip_middle(*output, 8192);
          call.finish({.text = std::move(text), .backgrounded = true});
        });
  }

  const shell_host& host_;
  const latest<settings>& config_;
  /// Calls whose folder may be about to appear, each with the release that waits for that.
  std::map<call_id, std::optional<tool_call>> launching_;
};

} // namespace

std::string readable_output(std::string_view bytes) {
  return decode_tool_text(remove_control_bytes(bytes));
}

tool exec_tool(const shell_host& host, const latest<settings>& config) {
  const auto self = std::make_shared<shell>(host, config);
  const auto run = [self](const tool_call& call) { self->run(call); };
  return {
      .spec = tool_spec{.name = "exec",
                        .description =
                            "Run a shell command, by default in the workspace. With background, or after "
                            "yieldMs, it goes on as a task; see the process tool.",
                        .parameters = tool_schema(R"({"type":"object","required":["command"],"properties":{
                     "command":{"type":"string","minLength":1},"workdir":{"type":"string"},
                     "env":{"type":"object","additionalProperties":{"type":"string"}},
                     "yieldMs":{"type":"integer","minimum":0,"maximum":86400000},"background":{"type":"boolean"},
                     "timeoutSeconds":{"type":"integer","minimum":0,"maximum":31536000},"pty":{"type":"boolean"}}})"),
                        .effect = effect_class::checkable,
                        .leaves_traces = true},
      .run = run,
      .settle = run,
      .watch = [self](const tool_call& call) { self->watch(call); },
      .stop = [self](call_id id) { self->stop(id); },
      .release = [self](const tool_call& call) { self->release(call); }};
}

} // namespace holdfast
