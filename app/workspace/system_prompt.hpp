// The words of the system prompt.
#pragma once

#include "app/workspace/prompt_version.hpp"
#include "app/workspace/workspace_reader.hpp"
#include "messages/model.hpp"

namespace holdfast {

/// A client holds the gateway's token, whatever scope it asked for: `openclaw agent` asks only to write.
bool may_use_memory(const delivery_claim& claim);

/// Private memory is for the owner, and then only where nobody else reads the answer.
readership readership_of(const session_key& session, const delivery_claim& claim);

/// The part that all of an agent's turns with this readership share.
std::vector<prompt_section> build_prompt_sections(const agent_settings& agent,
                                                  const workspace_contents& contents, readership readers);

/// What follows it for one call. `began` is the local time of the context's first entry.
std::string prompt_tail(const call_model& call, std::string_view began);

} // namespace holdfast
