#include "app/io/time_text.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include "messages/text.hpp"

namespace holdfast {

std::string iso_time(wall_time time) {
  return cctz::format("%Y-%m-%dT%H:%M:%E3SZ", time, cctz::utc_time_zone());
}

std::string local_time(wall_time time) {
  return cctz::format("%Y-%m-%d %H:%M:%S", time, cctz::local_time_zone());
}

result<wall_time> parse_iso_time(std::string_view text) {
  std::string input{trim(text)};
  if (input.size() > 10 && input[10] == ' ') input[10] = 'T';
  for (const char* format : {"%E4Y-%m-%dT%H:%M:%E*S%Ez", "%E4Y-%m-%dT%H:%M%Ez", "%E4Y-%m-%dT%H:%M:%E*S",
                             "%E4Y-%m-%dT%H:%M", "%E4Y-%m-%d"})
    if (wall_time time; cctz::parse(format, input, cctz::utc_time_zone(), &time)) return time;
  return failure(error_code::invalid,
                 fmt::format("\"{}\" is not a time such as 2027-01-02T09:00:00Z", first_bytes(text, 80)));
}

} // namespace holdfast
