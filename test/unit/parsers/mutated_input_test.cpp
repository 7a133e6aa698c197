#include <random>

#include <gtest/gtest.h>

#include "test/fuzz/parsers.hpp"

namespace holdfast {
namespace {

std::string mutated(std::string text, std::mt19937& random) {
  for (auto edits = random() % 4; edits-- > 0 && !text.empty();) {
    const auto at = random() % text.size();
    const auto piece = text.substr(random() % text.size(), 1 + random() % 12);
    switch (random() % 3) {
      case 0:
        text[at] = static_cast<char>(random());
        break;
      case 1:
        text.erase(at, piece.size());
        break;
      default:
        for (auto copies = 1 + random() % 2 * 30; copies-- > 0;) text.insert(at, piece);
    }
  }
  return text;
}

TEST(parsers, keep_their_properties_on_mutated_input) {
  for (const auto& target : parser_targets()) {
    for (unsigned seed = 0; seed < 500; ++seed) {
      std::mt19937 random{seed};
      const auto input = mutated(std::string{target.sample}, random);
      ASSERT_NO_THROW(target.check(input))
          << target.name << ", seed " << seed << ": " << testing::PrintToString(input);
    }
  }
}

} // namespace
} // namespace holdfast
