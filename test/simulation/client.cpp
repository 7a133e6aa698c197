#include "test/simulation/client.hpp"

#include <gtest/gtest.h>

namespace holdfast {

namespace {

/// That takes a first interruption, which a clean restart can be, and then a fault in each of three attempts.
bool may_have_used_up_attempts(const simulator& world) {
  const bool restarted_cleanly = world.boots() > 1 + world.crashes();
  return world.faults() >= (restarted_cleanly ? 3 : 4);
}

} // namespace

std::vector<entry> history_of(simulator& world, const session_key& key) {
  return world.stored().select<entry>(
      "WHERE transcript = (SELECT transcript FROM sessions WHERE key = ?) ORDER BY position", key);
}

int count_entries(const std::vector<entry>& history, provenance source, std::string_view text) {
  return static_cast<int>(std::ranges::count_if(history, [&](const entry& item) {
    return item.source == source && text_of(item.blocks).contains(text);
  }));
}

client_message& simulated_client::say(const std::string& job, job_plan plan) {
  model_.plans[job] = std::move(plan);
  return messages_.emplace_back(client_message{.job = job});
}

void simulated_client::booted() {
  for (auto& message : messages_) {
    if (message.send_at > world_.elapsed())
      world_.in_process(message.send_at - world_.elapsed(), [this] { send_due(); });
    // A client that missed the answer asks again under the same key.
    if (message.acknowledged && message.endings_seen == 0 && world_.below(2) == 0) send(message);
  }
  send_due();
  for (const auto& call : world_.stored().select<call_row>("WHERE stage = 'awaiting_approval'"))
    approve(call);
}

void simulated_client::went_down(bool /*with_machine*/) {
  for (auto& message : messages_) message.in_flight = false;
}

void simulated_client::send_due() {
  std::set<std::string> blocked;
  for (auto& message : messages_)
    if (!message.acknowledged && blocked.insert(message.session).second && !message.in_flight &&
        message.send_at <= world_.elapsed())
      send(message);
}

void simulated_client::send(client_message& message) {
  message.in_flight = true;
  world_.gateway().request<session_protocol>(
      message.key().value,
      submit{.run = {message.job},
             .blocks = {text_block{job_text(message.job)}},
             .claim = message.claim,
             .options = message.options},
      world_.boundary<result<admission>>([this, &message](const result<admission>& answer) {
        message.in_flight = false;
        if (answer) {
          EXPECT_FALSE(answer->fresh && message.acknowledged)
              << message.job << " was acknowledged, and then forgotten";
          message.acknowledged = true;
        } else {
          EXPECT_TRUE(answer.error().code == error_code::restarting ||
                      answer.error().code == error_code::unavailable)
              << answer.error().message;
        }
        world_.in_process(answer ? 0ms : 500ms, [this] { send_due(); });
      }));
}

void simulated_client::approve(const call_row& call) {
  if (!approves) return;
  world_.in_process(approval_delay, [this, call] {
    world_.gateway().request<session_protocol>(
        call.session.value, resolve_approval{call.id, *approves, "the client"},
        world_.boundary<result<done>>([this, call](const result<done>& answer) {
          if (!answer && answer.error().code != error_code::not_found) approve(call);
        }));
  });
}

void simulated_client::observe(const gateway_event& event) {
  if (const auto* asked = std::get_if<approval_requested>(&event)) approve(asked->call);
  const auto* ended = std::get_if<run_ended>(&event);
  if (!ended) return;
  for (auto& message : messages_)
    if (message.job == ended->of.run.value)
      EXPECT_EQ(++message.endings_seen, 1) << message.job << " ended twice";
}

bool simulated_client::is_finished() {
  return std::ranges::all_of(messages_, &client_message::acknowledged);
}

void simulated_client::check() {
  std::map<std::string, std::vector<entry>> histories;
  std::map<std::string, std::int64_t> last_position;
  for (const auto& message : messages_) {
    SCOPED_TRACE("message " + message.job);
    if (!histories.contains(message.session)) histories[message.session] = history_of(world_, message.key());
    const auto& history = histories[message.session];
    check_message(message, history);
    // Only the end of the process may cost a watcher an event.
    if (world_.boots() == 1) EXPECT_EQ(message.endings_seen, 1) << "its end was not published";
    for (const auto& item : history)
      if (item.source == provenance::input && text_of(item.blocks) == job_text(message.job))
        EXPECT_GT(item.position, std::exchange(last_position[message.session], item.position))
            << "it overtook another";
  }
  check_tasks();
}

void simulated_client::check_message(const client_message& message, const std::vector<entry>& history) {
  const auto is_request = [&](const entry& item) {
    return item.role == speaker::user && text_of(item.blocks) == job_text(message.job);
  };
  ASSERT_EQ(std::ranges::count_if(history, is_request), 1) << "it was lost or doubled";
  const auto turn = std::ranges::find_if(history, is_request)->turn;
  std::vector<entry> own;
  std::ranges::copy_if(history, std::back_inserter(own),
                       [&](const entry& item) { return item.turn == turn; });

  const auto& plan = model_.plans[message.job];
  const auto answer = plan.answer.value_or(answer_text(message.job));
  const int answers =
      count_entries(own, provenance::model, answer) + count_entries(own, provenance::hook, answer);
  const int notices = count_entries(own, provenance::notice, "");
  EXPECT_LE(answers + notices, 1) << "it ended more than once";
  if (!message.may.no_answer) EXPECT_EQ(answers + notices, 1) << "it was left silent";
  const bool notice_excused =
      message.may.notice || tools_.lost_a_command || may_have_used_up_attempts(world_);
  if (!notice_excused) EXPECT_EQ(notices, 0) << text_of(own.back().blocks);
  if (answers == 0 || approves != approval_decision::allow_once) return;
  for (const auto& step : plan.steps)
    for (const auto& call : step)
      if (const auto* mark = call.arguments.if_contains("command"); mark && call.tool != "look")
        EXPECT_EQ(tools_.effects[std::string{mark->as_string()}], 1)
            << "it was answered without its effect " << *mark;
}

void simulated_client::check_tasks() {
  std::set<std::string> titles;
  for (const auto& task : world_.stored().select<task_row>("")) {
    EXPECT_TRUE(titles.insert(task.title).second) << "the task " << task.title << " was started twice";
    const auto news = fmt::format(" {} ({}) ended", task.id, task.title);
    EXPECT_EQ(count_entries(history_of(world_, task.session), provenance::announcement, news), 1)
        << "its session was not told exactly once of " << task.title;
  }
}

} // namespace holdfast
