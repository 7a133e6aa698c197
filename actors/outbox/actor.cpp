#include "actors/engine/factories.hpp"
#include "actors/engine/journaled.hpp"
#include "actors/outbox/rules.hpp"
#include "persistence/queries/channels.hpp"

namespace holdfast {

namespace {

struct outbox_machine {
  using protocol = outbox_protocol;
  using state = outbox_state;
  using effect = delivery_request;

  static state load(database& db, const std::string& name) {
    return outbox_from(name, deliveries_of(db, name));
  }

  static std::vector<std::string> unfinished(database& db) { return busy_outboxes(db); }

  static activity activity_of(const state& current, gateway_phase /*phase*/) {
    return holdfast::activity_of(current);
  }

  static void perform(const services& shared, const std::string& name, effect request) {
    std::visit([&](auto& wanted) { shared.direct_reports<protocol>(wanted.report, name); }, request);
    shared.outside.channels(std::move(request));
  }
};

} // namespace

template void runtime::send<outbox_protocol>(std::string, outbox_protocol::mail) const;

actor_factory outbox_factory() {
  return factory_of<outbox_machine>();
}

} // namespace holdfast
