#include "persistence/queries/attachments.hpp"

namespace holdfast {

std::vector<std::string> attachments_in_use(database& db) {
  return db.query<std::string>(
      "SELECT DISTINCT part.atom FROM (SELECT blocks FROM entries UNION ALL SELECT blocks FROM inputs), "
      "json_tree(blocks) AS part WHERE instr(blocks, '\"digest\"') AND part.key = 'digest'");
}

attachment_reference find_attachment_reference(database& db, const std::string& digest) {
  const auto entries = db.query<int>(R"(SELECT 1 FROM entries INDEXED BY entries_with_attachments
      WHERE instr(blocks, '"digest"') AND instr(blocks, ?) ORDER BY at DESC LIMIT 1)",
                                     digest);
  if (!entries.empty()) return attachment_reference::transcript_entry;
  const auto inputs = db.query<int>("SELECT 1 FROM inputs WHERE instr(blocks, ?) LIMIT 1", digest);
  return inputs.empty() ? attachment_reference::none : attachment_reference::queued_input;
}

} // namespace holdfast
