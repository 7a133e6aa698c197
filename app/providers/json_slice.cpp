#include "app/providers/json_slice.hpp"

#include <array>
#include <charconv>

#include <boost/json/serializer.hpp>

#include "messages/text.hpp"

namespace holdfast {
namespace {

bool is_filler(char c) {
  return c == ',' || c == ':' || c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/// These two return the position after the value that starts at `at`, or null if it does not close.
const char* skip_string(const char* at, const char* end) {
  for (++at; at < end; ++at) {
    if (*at == '"') return at + 1;
    if (*at == '\\' && at + 1 < end) ++at;
  }
  return nullptr;
}

const char* skip_brackets(const char* at, const char* end) {
  for (int depth = 0; at && at < end;) {
    if (*at == '"') {
      at = skip_string(at, end);
      continue;
    }
    const char c = *at++;
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at;
  }
  return nullptr;
}

/// `unit` is one of UTF-16. A lone surrogate is written like any other three-byte character.
void append_unit(std::string& out, unsigned unit) {
  const auto put = [&](unsigned byte) { out.push_back(static_cast<char>(byte)); };
  const auto from_end = [&](std::size_t distance) -> unsigned {
    return static_cast<unsigned char>(out[out.size() - distance]);
  };
  if ((unit & 0xFC00U) == 0xDC00 && out.size() >= 3 && from_end(3) == 0xED && (from_end(2) & 0xF0U) == 0xA0) {
    const unsigned high = (from_end(2) & 0x0FU) << 6U | (from_end(1) & 0x3FU);
    unit = 0x10000 + (high << 10U | (unit & 0x3FFU));
    out.resize(out.size() - 3);
  }
  if (unit < 0x80) return put(unit);
  const unsigned trailing = unit < 0x800 ? 1 : unit < 0x10000 ? 2 : 3;
  put((0xFF80U >> trailing) | (unit >> (6 * trailing)));
  for (unsigned left = trailing; left > 0; --left) put(0x80U | ((unit >> (6 * (left - 1))) & 0x3FU));
}

} // namespace

json_slice json_slice::take(std::string_view& rest) {
  const char* start = rest.data();
  const char* const end = start + rest.size();
  while (start < end && is_filler(*start)) ++start;
  const char* after = start;
  if (start < end && *start == '"')
    after = skip_string(start, end);
  else if (start < end && (*start == '{' || *start == '['))
    after = skip_brackets(start, end);
  else
    while (after < end && !is_filler(*after) && *after != '}' && *after != ']') ++after;
  rest = after ? std::string_view{after, end} : std::string_view{};
  return after ? json_slice{{start, after}} : json_slice{};
}

json_slice json_slice::whole(std::string_view text) {
  const auto value = take(text);
  return trim(text).empty() ? value : json_slice{};
}

json_slice json_slice::operator[](std::string_view key) const {
  if (!is_object()) return {};
  auto rest = raw_.substr(1);
  for (auto name = take(rest); name.is_string(); name = take(rest))
    if (const auto value = take(rest); name.word() == key) return value;
  return {};
}

void json_slice::append_to(std::string& out) const {
  for (auto rest = word();;) {
    const auto escape = rest.find('\\');
    out.append(rest.substr(0, escape));
    if (escape == std::string_view::npos) return;
    const char kind = rest[escape + 1];
    rest.remove_prefix(escape + 2);
    unsigned unit = 0;
    if (kind == 'u' && rest.size() >= 4 &&
        std::from_chars(rest.begin(), rest.begin() + 4, unit, 16).ptr == rest.begin() + 4) {
      append_unit(out, unit);
      rest.remove_prefix(4);
    } else {
      const auto named = std::string_view{"nrtbf"}.find(kind);
      out.push_back(named == std::string_view::npos ? kind : "\n\r\t\b\f"[named]);
    }
  }
}

std::string json_slice::text() const {
  std::string out;
  append_to(out);
  return out;
}

std::optional<std::int64_t> json_slice::integer() const {
  std::int64_t value = 0;
  if (std::from_chars(raw_.data(), raw_.data() + raw_.size(), value).ec != std::errc{}) return std::nullopt;
  return value;
}

void append_quoted(std::string& out, std::string_view text) {
  thread_local boost::json::serializer serializer;
  std::array<char, 4096> buffer;
  for (serializer.reset(boost::json::string_view{text}); !serializer.done();)
    out.append(serializer.read(buffer.data(), buffer.size()));
}

void append_quoted(std::string& out, std::string_view quoted, std::string_view tail) {
  out.append(quoted);
  const auto seam = out.size() - 1;
  append_quoted(out, tail);
  out.erase(seam, 2);
}

} // namespace holdfast
