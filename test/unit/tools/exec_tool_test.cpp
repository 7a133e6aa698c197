// With the real runner.
#include "app/tools/shell/exec_tool.hpp"

#include <csignal>

#include "app/io/child_process.hpp"
#include "app/programs/runner/output_filter.hpp"
#include "test/unit/tools/hosting.hpp"

namespace holdfast {
namespace {

using enum tool_operation;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

/// Bounded, so that a failed test leaves nothing behind for long.
constexpr std::string_view wait_for_go = "for i in $(seq 3000); do [ -e go ] && break; sleep 0.02; done";

class exec_tool_test : public hosting {
 protected:
  exec_tool_test() { host.offer("shell", {exec_tool(shell, config)}); }

  call_row command(std::string_view text, json::object more = {}) {
    more.emplace("command", text);
    if (!more.contains("background")) more.emplace("yieldMs", 600'000);
    return new_call("exec", std::move(more));
  }
  std::string output_of(std::string_view text, json::object more = {}) {
    return perform(run, command(text, std::move(more))).text;
  }
  pid_t await_pid(const char* name) {
    run_until([&] { return file(name).ends_with('\n'); });
    return std::stoi(file(name));
  }

  shell_host shell{io, pool, spool{paths.spool(), sibling_program("../holdfast-runner")}};
};

TEST_F(exec_tool_test, reports_output_and_how_the_command_ended) {
  EXPECT_EQ(use("exec", {{"command", "echo out; echo err >&2; cat"}}), "out\nerr\n");
  EXPECT_EQ(
      use("exec", {{"command", "printf 'a\\0\\377b'; exit 3"}}),
      "error: a\uFFFDb\n[The text is not valid UTF-8: U+FFFD replaces the invalid bytes.]\n[exit code 3]");
  EXPECT_EQ(output_of("true"), "[no output]");
  EXPECT_EQ(output_of("kill -9 0"), "[ended by signal 9]");
  EXPECT_EQ(output_of("echo $PWD $A", {{"workdir", "/usr"}, {"env", json::object{{"A", "b c"}}}}),
            "/usr b c\n");
  EXPECT_EQ(output_of("test -t 0 && echo yes > /dev/tty", {{"pty", true}}), "yes\n");
  EXPECT_THAT(output_of("true", {{"workdir", "missing"}}), EndsWith("missing is not a folder"));
  EXPECT_THAT(output_of("true", {{"env", json::object{{"A=B", ""}}}}),
              StartsWith("The command did not start"));
  EXPECT_THAT(output_of(std::string(200'000, ' ')), HasSubstr("over 128 KiB"));
}

TEST_F(exec_tool_test, keeps_the_start_and_the_end_of_long_output) {
  const auto text = output_of("seq 1000000");
  EXPECT_THAT(text, testing::AllOf(StartsWith("1\n2\n"), HasSubstr("6827456 bytes of output left out"),
                                   EndsWith("\n1000000\n")));
  EXPECT_LT(text.size(), 64 * 1024U);
}

TEST_F(exec_tool_test, truncation_splits_no_character_and_no_escape_sequence) {
  const auto text = output_of(R"(printf '\033[38;5;196m€\033[0m%.0s' $(seq 30000))");
  EXPECT_THAT(text, testing::MatchesRegex("(€)+\n.truncated: 28563 bytes of output left out.\n(€)+"));
  EXPECT_EQ(output_of(R"(printf 'x\342\202')"),
            "x\uFFFD\n[The text is not valid UTF-8: U+FFFD replaces the invalid bytes.]");
}

TEST(output_filter, gives_the_same_whole_characters_wherever_the_input_is_split) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"\x1b[1;32mPASS\x1b[0m 🙂\x1b[?25l\x1b[2 q", "PASS 🙂"},
      {"\x1b]8;;http://é\x1b\\link\x1b]8;;\x1b\\\x1b]0;title\a!", "link!"},
      {"\x1bPq#0\x1b\\x\x1b_Gi=1\x1b\\y\x1b(B\x1b=\x1bMz", "xyz"},
      {"\x1b]0;unterminated\nnext", "\nnext"},
      {"x\x1b[3é\x1b\ny\x1b[38;", "xé\ny"}};
  for (const auto& [input, expected] : cases) {
    for (std::size_t split = 0; split <= input.size(); ++split) {
      runner::output_filter filter;
      const auto head = filter.filter_chunk(input.substr(0, split));
      EXPECT_TRUE(is_valid_utf8(head)) << split;
      EXPECT_EQ(head + filter.filter_chunk(input.substr(split)), expected) << split;
    }
  }
}

TEST_F(exec_tool_test, settling_runs_a_command_only_if_it_never_began) {
  const auto call = command("echo ran >> log; echo result");
  // As a crash before the runner's start leaves it.
  std::filesystem::create_directories(paths.spool() / std::to_string(call.id.value));
  for (int boot = 0; boot < 3; ++boot) EXPECT_EQ(perform(settle, call).text, "result\n");
  EXPECT_EQ(file("log"), "ran\n");
  perform<tool_released>(release, call);
  EXPECT_TRUE(shell.folders.calls().empty());
  EXPECT_EQ(perform<tool_unknown>(watch, call).call, call.id);
  EXPECT_EQ(file("log"), "ran\n");
}

TEST_F(exec_tool_test, a_killed_runner_leaves_the_outcome_unknown_for_good) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    std::filesystem::remove(workspace / "runner");
    put_file("log", "");
    const auto call =
        command(fmt::format("echo ran >> log; echo $PPID > runner; {}; echo > done", wait_for_go));
    const auto waiting = send(run, call);
    ::kill(await_pid("runner"), signal);
    await<tool_unknown>(waiting);
    perform<tool_unknown>(settle, call);
    EXPECT_EQ(file("log"), "ran\n");
  }
  put_file("go", "");
  run_until([&] { return file("done") == "\n"; });
}

TEST_F(exec_tool_test, stop_and_release_end_the_whole_tree) {
  for (const auto operation : {stop, release}) {
    std::filesystem::remove(workspace / "pid");
    const auto stubborn = operation == stop ? "trap \"\" TERM;" : "";
    const auto call =
        command(fmt::format("(setsid sh -c '{} echo $$ > pid; exec sleep 100' &); sleep 100", stubborn));
    const auto waiting = send(run, call);
    const auto escaped = await_pid("pid");
    send(operation, call);
    run_until([&] { return waiting->has_value() && ::kill(escaped, 0) != 0; });
  }
}

TEST_F(exec_tool_test, a_timeout_ends_the_command) {
  const auto outcome = perform(run, command("sleep 100 & sleep 100", {{"timeoutSeconds", 1}}));
  EXPECT_TRUE(outcome.timed_out && outcome.is_error);
}

TEST_F(exec_tool_test, a_release_that_races_the_start_leaves_nothing) {
  for (int round = 0; round < 10; ++round) {
    const auto call = command("sleep 100");
    const auto waiting = send(run, call);
    perform<tool_released>(release, call);
    run_until([&] { return waiting->has_value(); });
    EXPECT_TRUE(shell.folders.calls().empty());
  }
}

TEST_F(exec_tool_test, a_background_command_takes_input_and_is_watched_to_its_end) {
  const auto call = command("echo > ready; tr a-z A-Z", {{"background", true}});
  EXPECT_TRUE(perform(run, call).backgrounded);
  run_until([&] { return file("ready") == "\n"; });
  EXPECT_TRUE(shell.folders.write_input(call.id, "one ", false));
  EXPECT_TRUE(shell.folders.write_input(call.id, "two", true));
  EXPECT_EQ(perform(watch, call).text, "ONE TWO");
  EXPECT_FALSE(shell.folders.write_input(call.id, "late", false));
}

TEST_F(exec_tool_test, a_daemon_that_the_shell_leaves_becomes_a_task_at_once) {
  const auto call = command("sleep 100 > /dev/null 2>&1 & echo $! > pid");
  const auto outcome = perform(run, call);
  EXPECT_TRUE(outcome.backgrounded);
  EXPECT_THAT(outcome.text, StartsWith("The shell exited with code 0"));
  perform<tool_released>(release, call);
  EXPECT_NE(::kill(await_pid("pid"), 0), 0);
}

} // namespace
} // namespace holdfast
