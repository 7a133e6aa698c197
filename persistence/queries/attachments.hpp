// Which stored files the messages refer to.
#pragma once

#include "persistence/database.hpp"

namespace holdfast {

/// The digests that any message has. It reads every transcript.
std::vector<std::string> attachments_in_use(database& db);

enum class attachment_reference { none, queued_input, transcript_entry };

/// The most lasting reference to `digest`. Of the entries it reads only those with attachments, newest first.
attachment_reference find_attachment_reference(database& db, const std::string& digest);

} // namespace holdfast
