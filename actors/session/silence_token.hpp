// NO_REPLY, as models really write it: in any case, decorated, or beside other text.
#pragma once

#include <string_view>
#include <vector>

#include "messages/transcript.hpp"

namespace holdfast {

/// Whether `text` is the token and nothing else.
bool is_silence(std::string_view text);

/// Neither blank nor the token.
bool is_visible_text(std::string_view text);

/// The size of a token before a new line or sentence, with its whitespace, if other text follows. Otherwise
/// zero.
std::size_t measure_leading_silence_token(std::string_view text);

/// Removes the token from the start and end of each text block. A block with no other text becomes the plain
/// token, or is removed if another block has text.
void remove_silence_tokens(std::vector<block>& blocks);

/// The offset from which `partial_text` may still turn out to be a token, or its size.
std::size_t find_possible_silence_token(std::string_view partial_text);

} // namespace holdfast
