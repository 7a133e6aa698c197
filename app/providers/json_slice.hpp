// JSON read in place and written by appending, for the many small events of a model's stream.
//
// A general parser will not do for these: providers cut text between the halves of a surrogate pair, or
// inside a character, and some values must be handed back exactly as they came.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

/// The text of one JSON value. A missing value, or one of another type, reads as empty.
class json_slice {
 public:
  json_slice() = default;
  /// Empty unless `text` is one value whose brackets and quotes all close.
  static json_slice whole(std::string_view text);

  std::string_view raw() const { return raw_; }
  /// Neither missing nor null.
  explicit operator bool() const { return !raw_.empty() && raw_ != "null"; }
  bool is_object() const { return raw_.starts_with('{'); }
  bool is_array() const { return raw_.starts_with('['); }
  bool is_string() const { return raw_.starts_with('"'); }

  /// A string with its escapes left in, which is enough for names and keywords.
  std::string_view word() const { return is_string() ? raw_.substr(1, raw_.size() - 2) : std::string_view{}; }
  /// Appends a string's characters. A surrogate joins the one that `out` ends with; until then, `out` is not
  /// valid UTF-8.
  void append_to(std::string& out) const;
  std::string text() const;
  std::optional<std::int64_t> integer() const;

  json_slice operator[](std::string_view key) const;

  /// Calls `visit(key, value)`.
  template <class Visit>
  void for_each_member(Visit visit) const {
    if (!is_object()) return;
    auto rest = raw_.substr(1);
    for (auto key = take(rest); key.is_string(); key = take(rest)) visit(key.word(), take(rest));
  }

  template <class Visit>
  void for_each_item(Visit visit) const {
    if (!is_array()) return;
    auto rest = raw_.substr(1);
    for (auto item = take(rest); !item.raw_.empty(); item = take(rest)) visit(item);
  }

 private:
  explicit json_slice(std::string_view raw) : raw_(raw) {}
  /// Removes the next key or value from the front of `rest`.
  static json_slice take(std::string_view& rest);

  std::string_view raw_;
};

/// Appends `text` as a JSON string, quotes included.
void append_quoted(std::string& out, std::string_view text);

/// Appends one JSON string made of `quoted`, which already is one, and `tail`. If `quoted` is empty, it
/// lengthens the string that `out` ends with.
void append_quoted(std::string& out, std::string_view quoted, std::string_view tail);

/// Appends a comma, unless `out` has just opened a list or an object, and then `start`.
inline void append_item(std::string& out, std::string_view start) {
  if (out.back() != '[' && out.back() != '{') out.push_back(',');
  out.append(start);
}

} // namespace holdfast
