// What the encoders of all APIs share.
#pragma once

#include "app/net/http_client.hpp"
#include "app/providers/normalized_transcript.hpp"

namespace holdfast {

/// An open JSON object that names the model and asks for a stream, with capacity for the rest of the request.
std::string start_request_body(const model_prompt& prompt, const normalized_transcript& transcript);

/// Appends the text parts as one JSON string.
void append_joined_text(std::string& body, std::span<const message_part> parts, std::string_view separator);

/// Appends the JSON string of a `data:` URL.
void append_data_url(std::string& body, const message_part& media);

std::vector<http_header> make_bearer_headers(const resolved_model& target);

/// A POST of JSON with the provider's own headers, which replace any of `headers` that they name.
outgoing_request make_post_request(const resolved_model& target, std::string_view path,
                                   std::vector<http_header> headers, std::string body);

} // namespace holdfast
