#pragma once

#include "app/io/blocking_pool.hpp"
#include "app/net/http_client.hpp"
#include "app/tools/tool.hpp"

namespace holdfast {

/// `may_connect` judges each address that is about to be connected to. `http` and `pool` outlive the tool.
tool web_fetch_tool(http_client& http, blocking_pool& pool, const std::filesystem::path& page_text_program,
                    std::function<bool(const boost::asio::ip::address&)> may_connect);

} // namespace holdfast
