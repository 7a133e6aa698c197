#pragma once

#include <boost/asio/ip/address.hpp>

namespace holdfast {

/// Whether an address is on the open internet: not loopback, private, link-local or otherwise set aside, and
/// not an IPv6 spelling of one that is.
bool is_public_address(const boost::asio::ip::address& address);

} // namespace holdfast
