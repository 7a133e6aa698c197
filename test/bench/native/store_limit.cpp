// The store alone, writing the rows of plain turns as fast as it can: the limit that the gateway approaches.
// usage: store_limit DATABASE BATCH TURNS
#include <iostream>

#include "messages/journal.hpp"
#include "messages/session.hpp"
#include "persistence/store.hpp"

namespace holdfast {
namespace {

constexpr int turns_per_session = 20;

struct lane {
  session_row session;
  turn_row turn;
  std::int64_t position{};
};

class workload {
 public:
  append admit(lane& next) {
    append rows;
    if (next.position % (2 * turns_per_session) == 0) {
      next = {.session = {.key = {fmt::format("agent:main:s{}", ++serial_)}, .transcript = {serial_}}};
      rows.push_back(put(next.session));
    }
    const auto scattered = static_cast<std::uint64_t>(++serial_) * 0x9E3779B97F4A7C15;
    next.turn = {.id = {serial_}, .run = {fmt::format("{:x}", scattered)}, .session = next.session.key};
    rows.insert(rows.end(), {put(next.turn), put(said(next)), put(note(next)), put(note(next))});
    return rows;
  }

  append answer(lane& next) {
    next.turn.outcome = turn_outcome::answered;
    next.session.updated_at = wall_now();
    return {put(said(next)), put(next.turn), put(note(next)), put(next.session)};
  }

 private:
  static entry said(lane& next) {
    return {.transcript = next.session.transcript,
            .position = ++next.position,
            .blocks = {text_block{std::string(200, 'x')}}};
  }
  journal_row note(const lane& next) {
    return {.subject = {next.turn.id.value}, .id = {++serial_}, .event = "accepted"};
  }

  std::int64_t serial_{};
};

double turns_per_second(const char* file, int batch, int turns) {
  store writer{file};
  workload rows;
  std::vector<lane> lanes(batch);
  std::chrono::duration<double> committing{};
  for (int done = 0; done < turns; done += batch) {
    for (const auto half : {&workload::admit, &workload::answer}) {
      std::vector<append> appends;
      appends.reserve(lanes.size());
      for (auto& next : lanes) appends.push_back((rows.*half)(next));
      const auto began = std::chrono::steady_clock::now();
      for (const auto& refused : writer.commit(appends))
        if (refused) throw storage_error(refused->reason);
      committing += std::chrono::steady_clock::now() - began;
    }
  }
  return turns / committing.count();
}

} // namespace
} // namespace holdfast

int main(int count, char** arguments) {
  if (count != 4) return 64;
  std::cout << holdfast::turns_per_second(arguments[1], std::stoi(arguments[2]), std::stoi(arguments[3]))
            << '\n';
}
