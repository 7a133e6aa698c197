// libFuzzer's entry. An input's first byte picks the parser.
#include <filesystem>
#include <fstream>

#include "test/fuzz/parsers.hpp"

/// Puts each parser's sample in the corpus, the last argument.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::filesystem::path corpus = (*arguments)[*count - 1];
  char index = 0;
  if (std::filesystem::is_directory(corpus))
    for (const auto& target : holdfast::parser_targets())
      std::ofstream{corpus / target.name} << index++ << target.sample;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  const auto targets = holdfast::parser_targets();
  if (size > 1) targets[static_cast<unsigned char>(bytes[0]) % targets.size()].check({bytes + 1, size - 1});
  return 0;
}
