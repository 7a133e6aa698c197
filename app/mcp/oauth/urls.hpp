// URL checks and form encoding for OAuth.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace holdfast {

using form_fields = std::map<std::string, std::string>;

bool is_https_url(const std::string& url);
/// An http or https URL whose host is `localhost`, `127.0.0.1` or `[::1]`.
bool is_loopback_url(const std::string& url);

/// Lowercase, without a default port. Empty if `url` is invalid.
std::string get_url_origin(const std::string& url);
/// Without the query and a trailing slash.
std::string get_url_path(const std::string& url);

/// `application/x-www-form-urlencoded`. A field with an empty value is omitted.
std::string encode_form(const form_fields& fields);
/// The fields in the query of a URL or a request target.
form_fields parse_url_query(std::string_view url);

} // namespace holdfast
