// A backup is made in the middle of all kinds of work, the work goes on to its end, and the backup is put
// back. The world remembers what the restored store does not.
#include <gtest/gtest.h>
#include <sqlite3.h>

#include "persistence/copies.hpp"
#include "persistence/queries/jobs.hpp"
#include "test/simulation/chat.hpp"
#include "test/simulation/scenarios.hpp"

namespace holdfast {
namespace {

constexpr auto backup_file = "/simulated/backup.db";

/// Approves whatever asks, and never repeats a request.
class owner : public world_part {
 public:
  explicit owner(simulator& world) : world_(world) {}

  template <class Protocol, class Command>
  void request(std::string name, Command command) {
    world_.gateway().request<Protocol>(std::move(name), std::move(command), [](const auto& /*answer*/) {});
  }

  void say(const std::string& session, const std::string& job) {
    request<session_protocol>("agent:main:" + session,
                              submit{.run = {job},
                                     .blocks = {text_block{job_text(job)}},
                                     .claim = {.source = turn_source::client, .owner = true}});
  }

  void observe(const gateway_event& event) override {
    if (const auto* asked = std::get_if<approval_requested>(&event))
      world_.in_process(20ms, [this, call = asked->call] {
        request<session_protocol>(call.session.value,
                                  resolve_approval{call.id, approval_decision::allow_once});
      });
  }

 private:
  simulator& world_;
};

struct busy_world {
  simulator world{simulation_seed()};
  simulated_model& model = world.add<simulated_model>();
  simulated_tools& tools = world.add<simulated_tools>();
  simulated_chat& chat = world.add<simulated_chat>(model, settling::same_key);
  owner& person = world.add<owner>();
  std::vector<turn_row> open_in_backup;
  boot_id highest_seen;

  busy_world() {
    world.configure([](policy& config) { config.agents[config.default_agent].exec.ask = exec_ask::always; });
    tools.command_time = 60ms;
    model.plans = {
        {"tools",
         {.steps = {{marked_call("post", "a"), marked_call("exec", "b")}, {marked_call("fire", "c")}}}},
        {"queued", {.steps = {{marked_call("write", "d")}}}},
        {"parent", {.steps = {{spawn("child"), background_command("e")}}}},
        {"child", {.steps = {{spawn("grandchild")}}}},
        {"grandchild", {.steps = {{marked_call("post", "f")}}}},
        {"restart", {.steps = {{marked_call("gateway", "g")}}, .thinking = 400ms}},
    };
    chat.say("chat", {.steps = {{{"message", {{"message", "progress"}}}}}, .answer = "one|two"});
    world.boot();
    person.say("a", "tools");
    person.say("a", "queued");
    person.say("b", "parent");
    person.say("c", "restart");
    for (const auto kind : {schedule_kind::at, schedule_kind::every})
      person.request<scheduler_protocol>(
          scheduler_name, add_job{{std::string{name_of(kind)}},
                                  {.name = "Tea",
                                   .when = {.kind = kind, .instant = world.now() + 50ms, .interval = 24h},
                                   .agent = {"main"},
                                   .text = "Tea?",
                                   .announce = chat_route{}}});
  }

  bool run_for(int crash_points) {
    const auto target = world.crash_points() + crash_points;
    return world.run_until([&] { return world.crash_points() >= target; });
  }

  void run_to_the_end() {
    world.run_until([] { return false; });
    highest_seen = world.gateway().boot().id;
  }

  void back_up() {
    copy_database(world.stored(), backup_file, world.now());
    open_in_backup = world.stored().select<turn_row>("WHERE outcome IS NULL AND kind != 'note'");
  }

  /// As by hand, on a machine that knows nothing of the store that was lost.
  void put_back() {
    const std::string live = "/simulated/holdfast.db";
    world.crash();
    world.stall(1min);
    world.disk.thaw();
    auto* files = sqlite3_vfs_find(nullptr);
    for (const auto* suffix : {"", "-wal"}) files->xDelete(files, (live + suffix).c_str(), 0);
    database backup{backup_file};
    copy_database(backup, live, find_copy_mark(backup).value().copied_at);
    world.boot();
    EXPECT_GT(world.gateway().boot().id, highest_seen) << "serials are being issued a second time";
  }

  auto what_the_world_has_seen() const {
    const auto is_no_notice = [](const chat_post& post) {
      return !post.body.ends_with("resend your request.");
    };
    return std::tuple{model.requests, tools.effects, std::ranges::count_if(chat.posts, is_no_notice)};
  }

  void expect_all_ended_visibly() {
    auto& db = world.stored();
    for (const auto& turn : open_in_backup)
      EXPECT_EQ(
          db.query<int>("SELECT count(*) FROM entries WHERE turn = ? AND source = 'notice'", turn.id).front(),
          1)
          << turn.run.value;
    for (const auto& job : all_jobs(db)) {
      EXPECT_FALSE(job.open_run);
      EXPECT_EQ(job.records, 1) << job.id.value;
    }
    EXPECT_EQ(db.query<int>("SELECT count(*) FROM sessions WHERE children != '[]'").front(), 0);
  }
};

TEST(simulated_restore, nothing_runs_again_whenever_the_backup_was_made_and_the_next_boots_crash) {
  // Every pair of points is too slow for each change.
  const int stride = std::getenv("HOLDFAST_EVERY_PAIR") ? 1 : 16;
  int backup_at = 1;
  for (; !HasFailure(); ++backup_at) {
    busy_world run;
    if (!run.run_for(backup_at)) break;
    run.back_up();
    run.run_to_the_end();
    ASSERT_EQ(run.tools.effects.size(), 7U);
    const auto seen = run.what_the_world_has_seen();
    for (int crash_at = backup_at % stride; !HasFailure(); crash_at += stride) {
      SCOPED_TRACE(fmt::format("backup at {}, crash at {}", backup_at, crash_at));
      run.put_back();
      const int boots = run.world.boots();
      const bool crashes = run.run_for(crash_at);
      if (crashes) run.world.crash(backup_at % 2 == 0 ? crash_kind::kill : crash_kind::power_loss);
      run.run_to_the_end();
      EXPECT_EQ(run.what_the_world_has_seen(), seen);
      EXPECT_EQ(run.world.boots(), boots + int{crashes}) << "the sentinel restarted it again";
      run.expect_all_ended_visibly();
      if (!crashes) break;
    }
  }
  EXPECT_GT(backup_at, 50);
}

TEST(simulated_restore, new_work_runs_beside_the_notices_and_is_resumed_after_a_crash) {
  for (int backup_at = 5; backup_at < 100 && !HasFailure(); backup_at += 5) {
    busy_world run;
    run.run_for(backup_at);
    run.back_up();
    run.run_to_the_end();
    run.put_back();
    run.model.plans["new"] = {.steps = {{marked_call("post", "new")}}};
    run.person.say("b", "new");
    ASSERT_TRUE(run.world.run_until([&] { return run.tools.effects.contains("new"); }));
    run.world.crash();
    run.run_to_the_end();
    EXPECT_EQ(count_entries(history_of(run.world, {"agent:main:b"}), provenance::model, answer_text("new")),
              1);
    run.tools.check();
  }
}

} // namespace
} // namespace holdfast
