// Removes ECMA-48 escape sequences. Header-only, because holdfast-runner links no library.
#pragma once

#include <string>
#include <string_view>

namespace holdfast {

/// Keeps its state between calls, so a sequence may be split across chunks.
class terminal_escape_filter {
 public:
  void append_filtered(std::string& output, std::string_view chunk) {
    if (state_ == parser_state::text && !chunk.contains(escape)) {
      output += chunk;
      return;
    }
    for (const char byte : chunk)
      if (!consume_byte(static_cast<unsigned char>(byte))) output += byte;
  }

 private:
  enum class parser_state { text, after_escape, intermediate_bytes, control_sequence, control_string };

  static constexpr char escape = '\x1b';

  /// Returns whether `byte` belongs to a sequence.
  bool consume_byte(unsigned char byte) {
    using enum parser_state;
    // This also ends a control string, whose terminator ESC \ is a sequence of its own.
    if (byte == escape) {
      state_ = after_escape;
      return true;
    }
    if (state_ == text) return false;
    if (state_ == control_string) {
      // A newline ends it too, so that a missing terminator cannot hide the rest of the output.
      if (byte == '\a' || byte == '\n') state_ = text;
      return byte != '\n';
    }
    if (byte < ' ' || byte > '~') {
      state_ = text;
      return false;
    }
    if (state_ == control_sequence)
      state_ = byte >= '@' ? text : control_sequence;
    else if (state_ == after_escape && byte == '[')
      state_ = control_sequence;
    // OSC, DCS, SOS, PM and APC.
    else if (state_ == after_escape && std::string_view{"]PX^_"}.contains(static_cast<char>(byte)))
      state_ = control_string;
    else
      state_ = byte < '0' ? intermediate_bytes : text;
    return true;
  }

  parser_state state_ = parser_state::text;
};

inline std::string strip_terminal_escapes(std::string_view bytes) {
  std::string output;
  terminal_escape_filter{}.append_filtered(output, bytes);
  return output;
}

} // namespace holdfast
