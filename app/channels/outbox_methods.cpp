#include "app/gateway/context.hpp"
#include "messages/text.hpp"
#include "persistence/queries/channels.hpp"

namespace holdfast {

BOOST_DESCRIBE_STRUCT(delivery_filter, (), (channel, stage, limit))

namespace {

constexpr int max_limit = 1000;
constexpr std::size_t preview_bytes = 200;

struct delivery_params {
  delivery_id id;
};
BOOST_DESCRIBE_STRUCT(delivery_params, (), (id))

json::value view_of(const outbox_item& item) {
  const auto& [row, chunks] = item;
  json::array stages;
  for (const auto& chunk : chunks) stages.push_back(to_json(chunk.stage));
  auto view = to_json(row.message.route).as_object();
  view.insert({{"id", to_json(row.id)},
               {"stage", to_json(row.stage)},
               {"kind", to_json(row.message.kind)},
               {"sessionKey", row.message.session.value},
               {"acceptedAt", to_json(row.accepted_at)},
               {"reason", row.reason},
               {"chunks", stages},
               {"preview", first_bytes(row.message.text, preview_bytes)}});
  return view;
}

template <class Command>
void add_command(gateway_context& gateway, std::string name) {
  gateway.methods.add<delivery_params>(
      std::move(name), scope::admin, [&gateway](delivery_params params, const method_call& call) {
        gateway.pool.query(
            [id = params.id](database& db) { return find_delivery(db, id); },
            [&gateway, id = params.id, call](const result<std::optional<delivery_row>>& found) {
              if (!found) return call.refuse(found.error());
              if (!*found)
                return call.refuse({error_code::not_found, fmt::format("the outbox has no delivery {}", id)});
              gateway.actors.request<outbox_protocol>(
                  (*found)->outbox, Command{id},
                  call.answer_with([id](done) { return json::value{{"ok", true}, {"id", to_json(id)}}; }));
            });
      });
}

} // namespace

void install_outbox_methods(gateway_context& gateway) {
  gateway.methods.add<delivery_filter>(
      "outbox.list", scope::read, [&gateway](const delivery_filter& filter, const method_call& call) {
        if (filter.limit < 1 || filter.limit > max_limit)
          return call.refuse({error_code::invalid, fmt::format("limit must be from 1 to {}", max_limit)});
        gateway.pool.query(
            [filter](database& db) {
              const auto page = list_deliveries(db, filter);
              json::array views;
              for (const auto& item : page.items) views.push_back(view_of(item));
              return json::value{{"deliveries", std::move(views)}, {"total", page.total}};
            },
            call);
      });
  add_command<retry_delivery>(gateway, "outbox.retry");
  add_command<drop_delivery>(gateway, "outbox.drop");
}

} // namespace holdfast
