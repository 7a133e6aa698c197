#include "app/tools/web/address_rule.hpp"

namespace holdfast {

namespace {

struct prefix {
  std::array<unsigned char, 16> start;
  std::size_t bits;

  bool covers(std::span<const unsigned char> address) const {
    for (std::size_t bit = 0; bit < bits; ++bit)
      if (((address[bit / 8] ^ start[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    return true;
  }
};

constexpr auto special_v4 = std::to_array<prefix>({
    {{0}, 8},             // this network
    {{10}, 8},            // private
    {{100, 64}, 10},      // carrier-grade NAT, and tailnets
    {{127}, 8},           // loopback
    {{169, 254}, 16},     // link-local
    {{172, 16}, 12},      // private
    {{192, 0, 0}, 24},    // protocol assignments
    {{192, 0, 2}, 24},    // documentation
    {{192, 88, 99}, 24},  // 6to4 relays
    {{192, 168}, 16},     // private
    {{198, 18}, 15},      // benchmarks
    {{198, 51, 100}, 24}, // documentation
    {{203, 0, 113}, 24},  // documentation
    {{224}, 3},           // multicast, reserved and broadcast
});

constexpr prefix global_unicast{{0x20}, 3};
constexpr prefix mapped_v4{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}, 96};
constexpr prefix translated_v4{{0, 0x64, 0xFF, 0x9B}, 96};

constexpr auto special_v6 = std::to_array<prefix>({
    {{0x20, 0x01}, 23},             // protocol assignments, Teredo among them
    {{0x20, 0x01, 0x0D, 0xB8}, 32}, // documentation
    {{0x20, 0x02}, 16},             // 6to4
    {{0x3F, 0xFF}, 20},             // documentation
});

bool none_covers(std::span<const prefix> ranges, std::span<const unsigned char> address) {
  return std::ranges::none_of(ranges, [&](const prefix& range) { return range.covers(address); });
}

} // namespace

bool is_public_address(const boost::asio::ip::address& address) {
  if (address.is_v4()) return none_covers(special_v4, address.to_v4().to_bytes());
  const auto bytes = address.to_v6().to_bytes();
  if (mapped_v4.covers(bytes) || translated_v4.covers(bytes))
    return none_covers(special_v4, std::span<const unsigned char>{bytes}.last(4));
  return global_unicast.covers(bytes) && none_covers(special_v6, bytes);
}

} // namespace holdfast
