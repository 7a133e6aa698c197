#include "app/gateway/context.hpp"
#include "app/io/crypto.hpp"
#include "app/workspace/attachments.hpp"
#include "config/paths.hpp"

namespace holdfast {

void install_attachment_methods(gateway_context& gateway) {
  gateway.methods.add<attachment_block>(
      "attachments.get", scope::read, [&gateway](attachment_block wanted, const method_call& call) {
        if (wanted.digest.empty()) return call.refuse({error_code::invalid, "digest is required"});
        gateway.pool.run(
            [store = attachment_store{gateway.paths.state}, wanted = std::move(wanted)] {
              return store.load(wanted).transform([](const std::string& bytes) {
                return json::value(json::object{{"content", to_base64(bytes)}});
              });
            },
            call);
      });
}

} // namespace holdfast
