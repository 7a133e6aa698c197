#include "app/conversations/eraser.hpp"

#include <set>

#include "app/io/files.hpp"
#include "app/workspace/attachment_markers.hpp"
#include "config/paths.hpp"
#include "messages/log.hpp"
#include "persistence/queries/attachments.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

constexpr std::int64_t erasures_per_pass = 200;
constexpr duration shortest_pause = 2ms;
constexpr duration longest_pause = 2s;
constexpr duration callers_patience = 5s;
/// From the storing of a message's file to the commit of that message.
constexpr duration admission_time = 1min;

bool is_requested(const erasure_row& erasure) {
  return erasure.cause == erasure_cause::request;
}

/// False if a message that is about to be admitted may have stored the same bytes again.
bool remove_file(const fs::path& folder, const loose_attachment& file) {
  // An imported transcript could name any path here.
  const auto path = folder / fs::path{file.digest}.filename();
  if (std::error_code missing; !fs::is_regular_file(path, missing)) return true;
  if (attachment_markers{folder.parent_path()}.is_locked(file.digest)) return false;
  const auto written =
      std::chrono::floor<duration>(std::chrono::file_clock::to_sys(fs::last_write_time(path)));
  if (written > file.last_sent && std::chrono::abs(wall_now() - written) < admission_time) return false;
  fs::remove(path);
  if (const auto synced = sync_directory(folder); !synced) throw storage_error(synced.error().message);
  return true;
}

/// Sessions share the file of equal bytes, so only those go that no other message has.
remains remove_files(database& db, const fs::path& folder, const std::vector<loose_attachment>& files) {
  remains left;
  auto in_use = attachments_in_use(db);
  std::ranges::sort(in_use);
  for (const auto& file : files)
    if (std::ranges::binary_search(in_use, file.digest) || remove_file(folder, file))
      left.changes.push_back(erase<loose_attachment>(file.erasure, file.digest));
  return left;
}

} // namespace

eraser::eraser(gateway_context& gateway) : gateway_(gateway), timer_(gateway.io) {
  gateway.on_event.add([this](const gateway_event& event) {
    const auto* change = std::get_if<session_changed>(&event);
    if (change && change->reason == session_change::deleted) wake();
  });
  // On the writer, so that a gateway with nothing to erase starts no reader.
  gateway.on_started.add([this] {
    gateway_.actors.use_writer([](database& db) { return !open_erasures(db, 1).empty(); },
                               gateway_.on_loop([this](const result<bool>& any) {
                                 if (any.value_or(true)) wake();
                               }));
  });
}

void eraser::await(sink<bool> then) {
  waiters_.push_back({std::move(then), std::chrono::steady_clock::now() + callers_patience, pass_});
  wake();
}

eraser::survey eraser::look(database& db, const fs::path& attachments) {
  survey found;
  const auto files = loose_attachments(db);
  if (!files.empty()) found.left.push_back(remove_files(db, attachments, files));
  for (auto& erasure : open_erasures(db, erasures_per_pass)) {
    found.any_requested |= is_requested(erasure);
    auto left = remains_of(db, erasure);
    if (left.empty() && !std::ranges::contains(files, erasure.id, &loose_attachment::erasure))
      found.finished.push_back(std::move(erasure));
    else
      found.left.push_back(std::move(left));
  }
  return found;
}

void eraser::wake() {
  pause_ = {};
  woken_in_pass_ = in_pass_;
  if (!in_pass_) begin_pass();
}

void eraser::begin_pass() {
  if (gateway_.health.phase >= gateway_phase::halting) return answer_waiters(false);
  timer_.cancel();
  in_pass_ = true;
  woken_in_pass_ = false;
  ++pass_;
  gateway_.pool.query([folder = gateway_.paths.attachments()](database& db) { return look(db, folder); },
                      [this](const result<survey>& found) {
                        if (found) return work_on(*found);
                        if (pause_ < longest_pause)
                          log_scope{"sessions"}.warn("a deletion cannot go on yet: {}",
                                                     found.error().message);
                        end_pass(false);
                      });
}

void eraser::work_on(const survey& found) {
  if (!found.any_requested) answer_waiters(true);
  if (found.left.empty() && found.finished.empty()) {
    in_pass_ = false;
    if (woken_in_pass_) begin_pass();
    return;
  }
  for (const auto& left : found.left) remove(left);
  if (std::ranges::none_of(found.finished, is_requested)) return close(found.finished);
  gateway_.actors.use_writer(empty_wal, gateway_.on_loop([this, found](const result<bool>& emptied) {
    auto finished = found.finished;
    if (!emptied.value_or(false)) std::erase_if(finished, is_requested);
    close(finished);
  }));
}

/// No answer is needed: the next pass sees what is still there.
void eraser::remove(const remains& left) const {
  const auto& actors = gateway_.actors;
  const auto ignore = [](const auto& /*answer*/) {};
  for (const auto& key : left.subagents)
    actors.request<session_protocol>(key.value, delete_session{}, ignore);
  for (const auto& row : left.deliveries)
    actors.request<outbox_protocol>(row.outbox, drop_delivery{row.id}, ignore);
  for (const auto& run : left.last_runs)
    actors.request<scheduler_protocol>(scheduler_name, forget_answer{run.job, run.run}, ignore);
  if (!left.changes.empty()) actors.commit(left.changes, ignore);
}

void eraser::close(const std::vector<erasure_row>& finished) {
  if (finished.empty()) return end_pass(false);
  std::vector<change> changes;
  changes.reserve(finished.size());
  for (const auto& erasure : finished) changes.push_back(erase<erasure_row>(erasure.id));
  gateway_.actors.commit(std::move(changes), gateway_.on_loop([this](const result<done>& commit) {
    end_pass(commit.has_value());
  }));
}

void eraser::end_pass(bool made_progress) {
  in_pass_ = false;
  answer_waiters(false);
  pause_ = made_progress ? 0ms : std::clamp(pause_ * 2, shortest_pause, longest_pause);
  timer_.expires_after(pause_);
  timer_.async_wait([this](boost::system::error_code cancelled) {
    if (!cancelled && !in_pass_) begin_pass();
  });
}

void eraser::answer_waiters(bool complete) {
  const bool stopping = gateway_.health.phase >= gateway_phase::halting;
  waiters_.remove_if([&](const waiter& next) {
    const bool due =
        complete ? next.pass < pass_ : stopping || next.deadline <= std::chrono::steady_clock::now();
    if (due) next.then(complete);
    return due;
  });
}

} // namespace holdfast
