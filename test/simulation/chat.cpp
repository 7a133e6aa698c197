#include "test/simulation/chat.hpp"

#include <gtest/gtest.h>

#include "messages/inbox.hpp"

namespace holdfast {

namespace {

/// The provider remembers a key for longer than the gateway relies on it.
constexpr duration key_window = 90s;
constexpr duration key_memory = 3min;

bool is_notice(const chat_post& post) {
  return post.body.ends_with("Please resend your request.");
}

} // namespace

simulated_chat::simulated_chat(simulator& world, simulated_model& model, settling settled_by)
    : world_(world), model_(model), settled_by_(settled_by) {
  world.configure([](policy& config) { config.channels = {"chat"}; });
}

chat_input& simulated_chat::say(const std::string& job, job_plan plan, reply_mode mode) {
  model_.plans[job] = std::move(plan);
  return inputs_.emplace_back(chat_input{job,
                                         {.source = turn_source::channel,
                                          .mode = mode,
                                          .route = home,
                                          .requester = "ada",
                                          .source_message = "m-" + job}});
}

int simulated_chat::count(std::string_view body) const {
  return static_cast<int>(std::ranges::count(posts, body, &chat_post::body));
}

std::vector<std::string> simulated_chat::notices() const {
  std::vector<std::string> bodies;
  for (const auto& post : posts)
    if (is_notice(post) && post_under(post.key) == &post) bodies.push_back(post.body);
  return bodies;
}

const chat_post* simulated_chat::post_under(const std::string& key) const {
  const auto found = std::ranges::find(posts, key, &chat_post::key);
  return found == posts.end() ? nullptr : &*found;
}

/// Like a real provider, it serves a message until it is told that the message was received.
void simulated_chat::serve_next() {
  const auto next = std::ranges::find(inputs_, false, &chat_input::acknowledged);
  if (next == inputs_.end()) return;
  const auto position = next - inputs_.begin() + 1;
  world_.in_process(std::max(next->send_at - world_.elapsed(), 0ms), [this, &input = *next, position] {
    world_.gateway().request<session_protocol>(
        session().value,
        submit{.run = {input.job},
               .blocks = {text_block{job_text(input.job)}},
               .claim = input.claim,
               .alongside = {put(bookmark_row{"chat:bot", "room", position, world_.now()})}},
        world_.boundary<result<admission>>([this, &input](const result<admission>& answer) {
          world_.in_process(answer ? 1ms : 500ms, [this, &input, received = answer.has_value()] {
            input.acknowledged = received;
            serve_next();
          });
        }));
  });
}

void simulated_chat::connect(edge& outside) {
  outside.channels = world_.boundary<delivery_request>([this](const delivery_request& request) {
    std::visit(overloaded{[this](const request_clearance& wanted) { clear(wanted); },
                          [this](const attempt_chunk& attempt) { send(attempt); }},
               request);
  });
}

void simulated_chat::clear(const request_clearance& request) {
  const auto wait = std::max(down_until - world_.elapsed(), 0ms);
  if (wait > 0ms) request.report(channel_away{request.ticket});
  send_cleared cleared{request.ticket, {}, settled_by_, key_window};
  std::istringstream text{request.text.value_or("")};
  for (std::string body; std::getline(text, body, '|');) cleared.bodies.push_back(body);
  world_.in_process(wait, [report = request.report, cleared] { report(cleared); });
}

void simulated_chat::send(const attempt_chunk& attempt) {
  EXPECT_GE(world_.elapsed(), down_until) << "an attempt was spent on a channel that is away";
  // Half of the requests that a crash catches have left the machine.
  const auto arrive = [this, attempt, boot = world_.boots()] {
    const auto* earlier = post_under(attempt.chunk.key);
    send_verdict verdict{earlier ? send_result::sent : send_result::unconfirmed, "id"};
    if (attempt.action == chunk_action::find && failing_searches > 0) {
      --failing_searches;
      verdict.outcome = send_result::not_sent;
    }
    if (attempt.action == chunk_action::send) {
      const auto usual = attempt.chunk.body == unacceptable ? send_fault::rejected : send_fault::none;
      const auto fault = faults.empty() ? usual : faults.front();
      if (!faults.empty()) faults.pop_front();
      const bool merged =
          settled_by_ == settling::same_key && earlier && world_.now() - earlier->at < key_memory;
      if (!merged && (fault == send_fault::none || fault == send_fault::lost_answer))
        posts.push_back({attempt.chunk.route, attempt.chunk.body, attempt.chunk.key, world_.now()});
      verdict.outcome = fault == send_fault::none       ? send_result::sent
                        : fault == send_fault::refused  ? send_result::not_sent
                        : fault == send_fault::rejected ? send_result::rejected
                                                        : send_result::unconfirmed;
    }
    world_.cross_boundary();
    if (boot == world_.boots())
      world_.in_process(5ms, [attempt, verdict] { attempt.report(chunk_answered{attempt.ticket, verdict}); });
  };
  if (world_.below(2) == 0)
    world_.after(5ms, arrive);
  else
    world_.in_process(5ms, arrive);
}

bool simulated_chat::is_finished() {
  return std::ranges::all_of(inputs_, &chat_input::acknowledged);
}

void simulated_chat::check() {
  for (const auto& post : posts) {
    EXPECT_EQ(post.route, home) << post.body;
    EXPECT_LE(std::ranges::count(posts, post.key, &chat_post::key), is_notice(post) ? 2 : 1) << post.body;
  }
  const auto history = history_of(world_, session());
  for (const auto& input : inputs_)
    EXPECT_EQ(count_entries(history, provenance::input, job_text(input.job)), 1);
  EXPECT_EQ(world_.stored().select_one<bookmark_row>("").value().position, std::ssize(inputs_));
}

} // namespace holdfast
