#include "actors/tools/permission.hpp"

namespace holdfast {
namespace {

using verdict = permission::verdict;

const exec_policy listed{.allowlist = {"ls", "wc", "cd", "printf", "git status", "./build.sh", "/bin/date"}};

permission for_command(std::string_view command, json::object more = {}, const exec_policy& exec = listed) {
  more.emplace("command", command);
  return permission_for(exec, "exec", more);
}

TEST(permission, listed_programs_with_literal_arguments_run_unasked) {
  for (const auto* command :
       {"ls", "  ls -la src/a.b ", "ls 'a b;*' \"c d\"", "git status --short", "ls | wc -l",
        "ls && git status; ls\n", "./build.sh all", "/bin/date +%s", "ls größe"})
    EXPECT_EQ(for_command(command).outcome, verdict::allow) << command;
}

TEST(permission, an_allow_list_cannot_be_got_round) {
  for (const auto* command : {"rm x",
                              "lsof",
                              "git push",
                              "git -c a=b status",
                              "ls; rm x",
                              "ls && rm x",
                              "ls || rm x",
                              "ls | sh",
                              "ls & rm x",
                              "ls\nrm x",
                              "ls\rrm x",
                              "ls $(rm x)",
                              "ls `rm x`",
                              "ls \"$(x)\"",
                              "ls \"`x`\"",
                              "ls <(rm x)",
                              "ls > x",
                              "ls < x",
                              "ls |& rm x",
                              "ls $HOME",
                              "ls *",
                              "ls {a,b}",
                              "ls ~",
                              "ls 'a",
                              "ls \\'; x \\'",
                              "ls #'\nx #'",
                              "(ls)",
                              "A=b ls",
                              "/tmp/ls",
                              "./ls",
                              "'ls x'",
                              "ls $'\\x41'",
                              ";",
                              "cd /tmp && ./build.sh",
                              "printf -v PATH /tmp; ls",
                              "printf 'a[$(x)]'",
                              "printf 'a[`x`]'"})
    EXPECT_EQ(for_command(command).outcome, verdict::ask) << command;
  EXPECT_EQ(for_command("ls", {{"env", json::object{{"PATH", "/tmp"}}}}).outcome, verdict::ask);
  EXPECT_EQ(for_command("./build.sh", {{"workdir", "/tmp"}}).outcome, verdict::ask);
}

TEST(permission, each_mode_has_its_verdict) {
  const struct {
    exec_security security;
    exec_ask ask;
    verdict hit, miss;
  } rows[] = {
      {exec_security::deny, exec_ask::always, verdict::deny, verdict::deny},
      {exec_security::deny, exec_ask::off, verdict::deny, verdict::deny},
      {exec_security::allowlist, exec_ask::off, verdict::allow, verdict::deny},
      {exec_security::allowlist, exec_ask::on_miss, verdict::allow, verdict::ask},
      {exec_security::allowlist, exec_ask::always, verdict::ask, verdict::ask},
      {exec_security::full, exec_ask::on_miss, verdict::allow, verdict::allow},
      {exec_security::full, exec_ask::always, verdict::ask, verdict::ask},
  };
  for (const auto& row : rows) {
    const exec_policy exec{row.security, row.ask, {"ls"}};
    EXPECT_EQ(for_command("ls", {}, exec).outcome, row.hit);
    EXPECT_EQ(for_command("rm", {}, exec).outcome, row.miss);
    EXPECT_EQ(for_command("rm", {}, exec).grantable,
              row.miss == verdict::ask && row.ask == exec_ask::on_miss);
    const auto input = permission_for(exec, "process", {{"action", "write"}, {"data", "ls\n"}});
    EXPECT_EQ(input.outcome, row.miss);
    EXPECT_FALSE(input.grantable);
    EXPECT_EQ(permission_for(exec, "process", json::object{{"action", "poll"}}).outcome, verdict::allow);
  }
}

TEST(permission, what_is_approved_shows_everything_and_cannot_be_forged) {
  const auto shown = for_command("make", {{"workdir", "/a"}, {"env", json::object{{"CC", "x"}}}}).text;
  EXPECT_EQ(shown, R"([workdir "/a"] [env {"CC":"x"}] make)");
  EXPECT_NE(for_command(shown).text, shown);
  EXPECT_EQ(for_command("rm x\r\x1b[2Kls\u202e").text, R"([quoted] "rm x\r\u001b[2Kls\u202e")");
}

TEST(permission, the_gateway_tool_asks_before_it_changes_the_gateway) {
  const auto verdict_for = [](const char* action, const exec_policy& exec = {}) {
    const auto needed = permission_for(exec, "gateway", json::object{{"action", action}});
    EXPECT_FALSE(needed.grantable);
    return needed.outcome;
  };
  EXPECT_EQ(verdict_for("restart"), verdict::allow);
  EXPECT_EQ(verdict_for("config.get"), verdict::allow);
  EXPECT_EQ(verdict_for("config.patch"), verdict::ask);
  EXPECT_EQ(verdict_for("update.run", {exec_security::full, exec_ask::on_miss}), verdict::ask);
  EXPECT_EQ(verdict_for("config.patch", {exec_security::full, exec_ask::off}), verdict::allow);
}

} // namespace
} // namespace holdfast
