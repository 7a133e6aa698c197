#include "persistence/queries/approvals.hpp"

namespace holdfast {

std::vector<call_row> pending_approvals(database& db) {
  return db.select<call_row>("WHERE stage = ? ORDER BY id", call_stage::awaiting_approval);
}

std::optional<call_row> pending_approval(database& db, call_id call) {
  return db.select_one<call_row>("WHERE id = ? AND stage = ?", call, call_stage::awaiting_approval);
}

std::optional<session_key> session_of_call(database& db, call_id call) {
  const auto found = db.query<session_key>("SELECT session FROM calls WHERE id = ?", call);
  return found.empty() ? std::nullopt : std::optional{found.front()};
}

std::vector<grant_row> all_grants(database& db) {
  return db.select<grant_row>("ORDER BY granted_at");
}

} // namespace holdfast
