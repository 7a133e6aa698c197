#include "app/channels/adapters/adapter.hpp"

#include <charconv>

#include "app/io/crypto.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

constexpr duration first_backoff = 500ms;
constexpr duration longest_backoff = 30s;

} // namespace

void receiver::after(duration wait, std::function<void()> next) {
  timer_.expires_after(wait);
  timer_.async_wait(guard([next = std::move(next)](boost::system::error_code cancelled) {
    if (!cancelled) next();
  }));
}

void receiver::back_off(link_changed fault, std::function<void()> next, duration at_least) {
  report(std::move(fault));
  const auto wait = std::min(first_backoff * (1 << std::min(faults_++, 10)), longest_backoff);
  after(std::max(wait, at_least), std::move(next));
}

sink<channel_request> adapter_of(adapter_parts parts) {
  return [parts = std::move(parts), running = std::shared_ptr<receiver>{}](channel_request request) mutable {
    std::visit(overloaded{[&](start_channel& start) { running = parts.receive(std::move(start)); },
                          [&](stop_receiving& /*stop*/) { running.reset(); },
                          [&](send_chunk& send) { parts.send(std::move(send)); },
                          [&](find_chunk& find) { parts.find(std::move(find)); },
                          [&](show_typing& typing) { parts.type(std::move(typing)); },
                          [&](fetch_file& fetch) { parts.fetch(std::move(fetch)); }},
               request);
  };
}

std::string bot_name(std::string_view stable_part) {
  return to_hex(sha256(stable_part).substr(0, 4));
}

bool is_word_at(std::string_view text, std::size_t at) {
  return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) || text[at] == '_');
}

std::string without_mention(std::string_view text, std::string_view mention) {
  text = trim(text);
  const auto lower = lowercase(text);
  const auto name = lowercase(mention);
  auto rest = text;
  // A handle can be the start of a longer one, or the end of an address. `<@1>` cannot.
  const auto goes_on_at = [&](std::size_t at) { return name.starts_with('@') && is_word_at(lower, at); };
  if (lower.starts_with(name) && !goes_on_at(name.size())) {
    rest.remove_prefix(name.size());
    if (rest.starts_with(',') || rest.starts_with(':')) rest.remove_prefix(1);
  } else if (lower.ends_with(name) && !goes_on_at(lower.size() - name.size() - 1)) {
    rest.remove_suffix(name.size());
  }
  return std::string{trim(rest).empty() ? text : trim(rest)};
}

std::int64_t number_from(std::string_view digits) {
  std::int64_t number = 0;
  return std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end() ? number : 0;
}

} // namespace holdfast
