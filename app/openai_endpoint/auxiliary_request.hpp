// Chat clients also ask the model for titles, tags and search queries. Such a request quotes the
// conversation, so an agent turn could repeat the commands in it. It gets one model call instead, without
// tools or a session.
#pragma once

#include "app/gateway/context.hpp"
#include "app/openai_endpoint/completion_response.hpp"

namespace holdfast {

/// Whether `body` has the form of Open WebUI's default prompts for such requests, which have no other marker.
bool is_open_webui_task_prompt(const json::value& body);

void answer_auxiliary_request(gateway_context& gateway, completion_request request,
                              const std::shared_ptr<web_exchange>& exchange);

} // namespace holdfast
