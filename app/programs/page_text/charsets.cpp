#include "app/programs/page_text/charsets.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <ranges>
#include <stdexcept>

namespace holdfast::page_text {

namespace {

constexpr std::string_view label_whitespace = " \t\r\n\f";

constexpr charset known_charsets[] = {
    {"utf-8", "UTF-8", "utf8 unicode-1-1-utf-8 unicode11utf8 unicode20utf8 x-unicode20utf8"},
    {"utf-16le", "UTF-16LE", "utf-16 csunicode iso-10646-ucs-2 ucs-2 unicode unicodefeff"},
    {"utf-16be", "UTF-16BE", "unicodefffe"},
    {"ibm866", "IBM866", "866 cp866 csibm866"},
    {"iso-8859-2", "ISO-8859-2",
     "csisolatin2 iso-ir-101 iso8859-2 iso88592 iso_8859-2 iso_8859-2:1987 l2 latin2"},
    {"iso-8859-3", "ISO-8859-3",
     "csisolatin3 iso-ir-109 iso8859-3 iso88593 iso_8859-3 iso_8859-3:1988 l3 latin3"},
    {"iso-8859-4", "ISO-8859-4",
     "csisolatin4 iso-ir-110 iso8859-4 iso88594 iso_8859-4 iso_8859-4:1988 l4 latin4"},
    {"iso-8859-5", "ISO-8859-5",
     "csisolatincyrillic cyrillic iso-ir-144 iso8859-5 iso88595 iso_8859-5 iso_8859-5:1988"},
    {"iso-8859-6", "ISO-8859-6",
     "arabic asmo-708 csiso88596e csiso88596i csisolatinarabic ecma-114 iso-8859-6-e iso-8859-6-i iso-ir-127 "
     "iso8859-6 iso88596 iso_8859-6 iso_8859-6:1987"},
    {"iso-8859-7", "ISO-8859-7",
     "csisolatingreek ecma-118 elot_928 greek greek8 iso-ir-126 iso8859-7 iso88597 iso_8859-7 "
     "iso_8859-7:1987 sun_eu_greek"},
    {"iso-8859-8", "ISO-8859-8",
     "csiso88598e csisolatinhebrew hebrew iso-8859-8-e iso-ir-138 iso8859-8 iso88598 iso_8859-8 "
     "iso_8859-8:1988 visual"},
    {"iso-8859-8-i", "ISO-8859-8", "csiso88598i logical"},
    {"iso-8859-10", "ISO-8859-10", "csisolatin6 iso-ir-157 iso8859-10 iso885910 l6 latin6"},
    {"iso-8859-13", "ISO-8859-13", "iso8859-13 iso885913"},
    {"iso-8859-14", "ISO-8859-14", "iso8859-14 iso885914"},
    {"iso-8859-15", "ISO-8859-15", "csisolatin9 iso8859-15 iso885915 iso_8859-15 l9"},
    {"iso-8859-16", "ISO-8859-16", ""},
    {"koi8-r", "KOI8-R", "cskoi8r koi koi8 koi8_r"},
    {"koi8-u", "KOI8-U", "koi8-ru"},
    {"macintosh", "MACINTOSH", "csmacintosh mac x-mac-roman"},
    {"x-mac-cyrillic", "MAC-CYRILLIC", "x-mac-ukrainian"},
    {"windows-874", "WINDOWS-874", "dos-874 iso-8859-11 iso8859-11 iso885911 tis-620"},
    {"windows-1250", "CP1250", "cp1250 x-cp1250"},
    {"windows-1251", "CP1251", "cp1251 x-cp1251"},
    {"windows-1252", "CP1252",
     "ansi_x3.4-1968 ascii cp1252 cp819 csisolatin1 ibm819 iso-8859-1 iso-ir-100 iso8859-1 iso88591 "
     "iso_8859-1 iso_8859-1:1987 l1 latin1 us-ascii x-cp1252 x-user-defined"},
    {"windows-1253", "CP1253", "cp1253 x-cp1253"},
    {"windows-1254", "CP1254",
     "cp1254 csisolatin5 iso-8859-9 iso-ir-148 iso8859-9 iso88599 iso_8859-9 iso_8859-9:1989 l5 latin5 "
     "x-cp1254"},
    {"windows-1255", "CP1255", "cp1255 x-cp1255"},
    {"windows-1256", "CP1256", "cp1256 x-cp1256"},
    {"windows-1257", "CP1257", "cp1257 x-cp1257"},
    {"windows-1258", "CP1258", "cp1258 x-cp1258"},
    {"gbk", "GB18030", "chinese csgb2312 csiso58gb231280 gb2312 gb_2312 gb_2312-80 iso-ir-58 x-gbk"},
    {"gb18030", "GB18030", ""},
    {"big5", "BIG5-HKSCS", "big5-hkscs cn-big5 csbig5 x-x-big5"},
    {"euc-jp", "EUC-JP-MS", "cseucpkdfmtjapanese x-euc-jp"},
    {"iso-2022-jp", "ISO-2022-JP-3", "csiso2022jp"},
    {"shift_jis", "CP932", "csshiftjis ms932 ms_kanji shift-jis sjis windows-31j x-sjis"},
    {"euc-kr", "CP949",
     "cseuckr csksc56011987 iso-ir-149 korean ks_c_5601-1987 ks_c_5601-1989 ksc5601 ksc_5601 windows-949"},
};

std::string_view skip_leading_bytes(std::string_view text, std::string_view skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

} // namespace

std::string to_ascii_lowercase(std::string_view text) {
  std::string lowercase{text};
  for (char& letter : lowercase)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return lowercase;
}

const charset* find_charset(std::string_view label) {
  label = skip_leading_bytes(label, label_whitespace);
  const auto key = to_ascii_lowercase(label.substr(0, label.find_last_not_of(label_whitespace) + 1));
  for (const auto& candidate : known_charsets) {
    if (candidate.name == key) return &candidate;
    for (const auto alias : std::views::split(candidate.labels, ' '))
      if (std::string_view{alias} == key) return &candidate;
  }
  return nullptr;
}

const charset* find_charset_parameter(std::string_view text, std::string_view parameter) {
  const auto start = to_ascii_lowercase(text).find(parameter);
  if (start == std::string::npos) return nullptr;
  text = skip_leading_bytes(text.substr(start + parameter.size()), label_whitespace);
  if (!text.starts_with('=')) return nullptr;
  text = skip_leading_bytes(text.substr(1), " \t\r\n\f\"'");
  return find_charset(text.substr(0, text.find_first_of(" \t\r\n\f\"';,")));
}

const charset* consume_byte_order_mark(std::string_view& bytes) {
  constexpr std::pair<std::string_view, std::string_view> marks[] = {
      {"\xEF\xBB\xBF", "utf-8"}, {"\xFF\xFE", "utf-16le"}, {"\xFE\xFF", "utf-16be"}};
  for (const auto& [mark, name] : marks) {
    if (!bytes.starts_with(mark)) continue;
    bytes.remove_prefix(mark.size());
    return find_charset(name);
  }
  return nullptr;
}

decoded_text decode_text(std::string_view bytes, const charset& source) {
  auto* const converter = ::iconv_open("UTF-8", source.iconv_name);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw std::runtime_error{std::string{"iconv has no decoder for "} + source.iconv_name};
  const std::size_t code_unit_size = source.name.starts_with("utf-16") ? 2 : 1;
  decoded_text decoded;
  std::array<char, 16 * 1024> buffer{};
  const auto convert_chunk = [&](char** input, std::size_t* input_size) {
    auto* output = buffer.data();
    auto output_size = buffer.size();
    const bool failed = ::iconv(converter, input, input_size, &output, &output_size) == SIZE_MAX;
    const int error_number = failed ? errno : 0;
    decoded.text.append(buffer.data(), output);
    return error_number;
  };
  // iconv does not write to its input.
  auto* input = const_cast<char*>(bytes.data());
  for (auto input_size = bytes.size(); input_size > 0 && !decoded.ends_inside_character;) {
    const int error_number = convert_chunk(&input, &input_size);
    decoded.ends_inside_character = error_number == EINVAL;
    if (error_number != EILSEQ) continue;
    decoded.text += "\uFFFD";
    decoded.has_invalid_bytes = true;
    const auto skipped_size = std::min(code_unit_size, input_size);
    input += skipped_size;
    input_size -= skipped_size;
  }
  // Some decoders hold back a letter that a combining mark could follow.
  convert_chunk(nullptr, nullptr);
  ::iconv_close(converter);
  return decoded;
}

} // namespace holdfast::page_text
