// `holdfast demo`: a real gateway, a real command and a real SIGKILL, all in a scratch folder.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <boost/asio/ip/tcp.hpp>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/cli/story_text.hpp"
#include "app/io/child_process.hpp"
#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "app/tools/shell/spool.hpp"
#include "config/paths.hpp"

namespace holdfast {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view slow_command =
    "echo ran >> runs.log; for step in 1 2 3 4 5 6; do sleep 1; echo \"step $step\" | tee -a steps.log; done";
constexpr std::string_view demo_run = "demo";
constexpr duration patience = 60s;

volatile std::sig_atomic_t demo_interrupted = 0;

/// So that Ctrl-C, or a closed pipe, unwinds the stack and leaves no gateway behind.
void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    std::signal(signal, [](int) { demo_interrupted = 1; });
}

void wait_until(std::string_view what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (demo_interrupted != 0) throw command_failure("the demo was interrupted");
    if (std::chrono::steady_clock::now() > deadline)
      throw command_failure(fmt::format("gave up waiting for {}", what));
    std::this_thread::sleep_for(20ms);
  }
}

int free_port() {
  boost::asio::io_context io;
  return boost::asio::ip::tcp::acceptor{io, {boost::asio::ip::address_v4::loopback(), 0}}
      .local_endpoint()
      .port();
}

/// Shares no setting, key or file with the user's own gateway, and leaves nothing behind.
class scratch_gateway {
 public:
  scratch_gateway() {
    paths_.state = fs::absolute(fs::temp_directory_path()) / ("holdfast-demo-" + to_hex(random_bytes(6)));
    paths_.config = paths_.state / "holdfast.json";
    const auto port = free_port();
    address_ = {fmt::format("ws://127.0.0.1:{}", port), to_hex(random_bytes(24))};
    or_fail(make_directories(paths_.default_workspace()));
    constexpr std::string_view config = R"({{
      gateway: {{port: {}, auth: {{token: "{}"}}}},
      agents: {{defaults: {{model: "demo/demo", skipBootstrap: true}}}},
      tools: {{exec: {{mode: "full", backgroundMs: 600000}}}},
    }})";
    or_fail(write_file_atomically(paths_.config, fmt::format(config, port, address_.token)));
  }
  scratch_gateway(const scratch_gateway&) = delete;
  scratch_gateway& operator=(const scratch_gateway&) = delete;

  ~scratch_gateway() {
    kill();
    const spool folders{paths_.spool(), {}};
    for (const auto call : folders.calls()) folders.ask_to_stop(call);
    std::error_code ignored;
    fs::remove_all(paths_.state, ignored);
  }

  std::unique_ptr<gateway_client> start() {
    const auto log_path = paths_.state / "gateway.log";
    const file_descriptor log{::open(log_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
    process_ =
        or_fail(spawn_child({.program = fs::read_symlink("/proc/self/exe"),
                             .arguments = {"gateway", "run"},
                             .environment = {{"HOME", paths_.state},
                                             {"PATH", process_environment("PATH").value_or("")},
                                             {"HOLDFAST_STATE_DIR", paths_.state}},
                             .descriptors = {{STDOUT_FILENO, log.get()}, {STDERR_FILENO, log.get()}}}));
    result<std::unique_ptr<gateway_client>> client;
    wait_until("the gateway to start", [&] {
      if (::waitpid(process_, nullptr, WNOHANG) != 0) {
        process_ = 0;
        throw command_failure("the gateway did not start:\n" + read_file(log_path).value_or(""));
      }
      client = gateway_client::connect(address_);
      return client.has_value();
    });
    return std::move(*client);
  }

  void kill() {
    if (process_ == 0) return;
    ::kill(process_, SIGKILL);
    ::waitpid(std::exchange(process_, 0), nullptr, 0);
  }

  pid_t process() const { return process_; }
  const state_paths& paths() const { return paths_; }

  std::int64_t lines_in(std::string_view file) const {
    return std::ranges::count(read_file(paths_.default_workspace() / file).value_or(""), '\n');
  }

 private:
  state_paths paths_;
  gateway_address address_;
  pid_t process_{};
};

void run_demo(invocation& call) {
  const auto narrate = [&](const std::string& text) {
    if (!call.has("json")) print_line(text);
    std::fflush(stdout);
  };
  catch_interruptions();
  scratch_gateway gateway;
  auto client = gateway.start();
  narrate(
      fmt::format("1. Started a gateway (pid {}) in {}.", gateway.process(), gateway.paths().state.string()));

  or_fail(client->call("chat.send", {{"sessionKey", "main"},
                                     {"message", fmt::format("run: {}", slow_command)},
                                     {"idempotencyKey", demo_run}}));
  narrate(fmt::format("2. Asked the agent, a built-in stand-in for a model, to run a slow command:\n     {}",
                      slow_command));
  database db{gateway.paths().database()};
  std::optional<run_story> story;
  const auto turn_has_ended = [&] {
    db.read_consistently([&] { story = story_of(db, run_id{std::string{demo_run}}); });
    return story && story->turn.outcome;
  };
  wait_until("the command to get going", [&] {
    const bool ended = turn_has_ended();
    if (gateway.lines_in("steps.log") >= 2) return true;
    if (ended) throw command_failure("the command did not run: " + story->reply);
    return false;
  });

  const auto victim = gateway.process();
  gateway.kill();
  narrate(fmt::format("3. Killed the gateway after step {} of 6: kill -9 {}", gateway.lines_in("steps.log"),
                      victim));
  wait_until("the command to go on", [&] { return gateway.lines_in("steps.log") >= 4; });

  client = gateway.start();
  narrate(fmt::format("4. The command has reached step {} without it. Started the gateway again (pid {}).",
                      gateway.lines_in("steps.log"), gateway.process()));
  wait_until("the answer", turn_has_ended);

  const auto runs = gateway.lines_in("runs.log");
  call.show(json::object{{"story", to_json(*story)}, {"commandRuns", runs}}, [&] {
    print_line(fmt::format("5. The turn has ended. Its reply:\n\n{}\n\nWhat the journal recorded:\n\n{}\n",
                           story->reply, story_text(*story)));
    print_line(fmt::format("Times the message was sent: 1. Times the command ran: {}.", runs));
  });
  if (runs != 1 || story->turn.outcome != turn_outcome::answered)
    throw command_failure("the turn was not recovered as it should have been");
}

} // namespace

void add_demo_commands(command_list& commands) {
  commands.push_back({.words = "demo",
                      .summary = "Watch a turn survive kill -9; needs no key and no config",
                      .run = run_demo});
}

} // namespace holdfast
