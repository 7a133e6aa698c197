#include "app/channels/hub.hpp"

#include "actors/inbox/rules.hpp"
#include "messages/log.hpp"
#include "persistence/queries/channels.hpp"

namespace holdfast {

namespace {

bool is_channel_name(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '-' || c == '_'; });
}

void change_link(hosted_channel& channel, link_changed link) {
  const log_scope log{"channels"};
  const auto& name = channel.registration.name;
  if (link.state == link_state::connected) channel.last_success_at = wall_now();
  if (link.state == channel.link.state && link.detail == channel.link.detail) return;
  if (link.detail.empty())
    log.info("{} is {}", name, name_of(link.state));
  else
    log.warn("{} is {}: {}", name, name_of(link.state), link.detail);
  channel.link = std::move(link);
  channel.outbound.set_open(channel.can_send());
}

} // namespace

channel_hub::channel_hub(gateway_context& gateway)
    : gateway_(gateway),
      typing_(gateway.io, [this](const chat_route& route) { return show_typing_in(route); }) {
  gateway.outside.channels =
      gateway.on_loop([this](delivery_request request) { handle(std::move(request)); });
  gateway.on_event.add([this](const gateway_event& event) { typing_.observe(event); });
  gateway.on_health.add([this](const gateway_health& /*health*/) {
    told_health_ = true;
    follow_health();
  });
  gateway.on_policy.add([this](policy& rules) {
    for (const auto& [name, channel] : channels_) rules.channels.insert(name);
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): try_emplace moves it.
result<done> channel_hub::add(channel_registration channel) {
  const auto name = channel.name;
  if (!is_channel_name(name))
    return failure(error_code::invalid, "a channel's name is made of letters, digits, - and _");
  const auto [added, is_new] = channels_.try_emplace(name, gateway_, std::move(channel));
  if (!is_new) return failure(error_code::conflict, fmt::format("there is a channel \"{}\" already", name));
  std::erase_if(unclaimed_, [&](const auto& entry) {
    if (entry.second.route.channel != name) return false;
    added->second.outbound.handle(entry.second);
    return true;
  });
  if (told_health_) {
    gateway_.recompute_policy();
    follow_health();
  }
  return done{};
}

result<hosted_channel*> channel_hub::find(const std::string& name) {
  const auto found = channels_.find(name);
  if (found != channels_.end()) return &found->second;
  return failure(error_code::not_found, fmt::format("no channel \"{}\" is configured and enabled", name));
}

result<done> channel_hub::start(const std::string& name) {
  if (draining_) return failure(error_code::restarting, "the gateway is restarting");
  return find(name).transform([this](hosted_channel* channel) {
    launch(*channel);
    return done{};
  });
}

result<done> channel_hub::stop(const std::string& name) {
  return find(name).transform([this](hosted_channel* channel) {
    halt(*channel, channel_run::stopped);
    return done{};
  });
}

void channel_hub::handle(delivery_request request) {
  if (auto* attempt = std::get_if<attempt_chunk>(&request))
    return channels_.at(attempt->chunk.route.channel).outbound.handle(std::move(*attempt));
  auto& wanted = std::get<request_clearance>(request);
  if (const auto channel = find(wanted.route.channel)) return (*channel)->outbound.handle(std::move(wanted));
  wanted.report(channel_away{wanted.ticket});
  const auto outbox = outbox_for(wanted.route).name;
  unclaimed_.insert_or_assign(outbox, std::move(wanted));
}

void channel_hub::follow_health() {
  const bool serving = gateway_.health.phase == gateway_phase::serving;
  if (!serving && std::exchange(draining_, true)) return;
  for (auto& [name, channel] : channels_) {
    if (!serving) {
      channel.inbound.close();
      channel.outbound.begin_drain();
      ++channel.generation;
      channel.registration.adapter(stop_receiving{});
    } else if (channel.run == channel_run::held && !gateway_.health.breaker_until) {
      launch(channel);
    }
  }
}

void channel_hub::halt(hosted_channel& channel, channel_run as) {
  if (channel.run == channel_run::running) channel.registration.adapter(stop_receiving{});
  ++channel.generation;
  channel.run = as;
  channel.link = {};
  channel.outbound.set_open(false);
}

void channel_hub::launch(hosted_channel& channel) {
  halt(channel, channel_run::running);
  gateway_.pool.query(
      [name = channel.registration.name, account = channel.registration.account()](database& db) {
        return load_inbox(db, name, account);
      },
      [this, &channel, generation = channel.generation](result<stored_inbox> stored) {
        if (generation != channel.generation) return;
        if (!stored) return launch_later(channel, stored.error());
        channel.inbound.restore(*stored);
        start_channel order{.report = gateway_.on_loop([this, &channel, generation](channel_report report) {
                              take_report(channel, generation, std::move(report));
                            }),
                            .memo = std::move(stored->memo)};
        for (const auto& mark : stored->bookmarks)
          if (is_safe_to_resume_from(stored->restore, mark.updated_at,
                                     channel.registration.time_at != nullptr))
            order.bookmarks.emplace(mark.place, mark.position);
        channel.registration.adapter(std::move(order));
      });
}

void channel_hub::launch_later(hosted_channel& channel, const error& fault) {
  change_link(channel, {link_state::down, "its state cannot be read: " + fault.message});
  channel.relaunch.expires_after(longest_wait());
  channel.relaunch.async_wait([this, &channel, generation = channel.generation](auto cancelled) {
    if (!cancelled && generation == channel.generation) launch(channel);
  });
}

void channel_hub::take_report(hosted_channel& channel, int generation, channel_report report) {
  if (auto* arrival = std::get_if<message_arrived>(&report)) {
    channel.last_inbound_at = wall_now();
    return channel.inbound.take(std::move(*arrival));
  }
  if (generation != channel.generation) return;
  if (auto* link = std::get_if<link_changed>(&report)) return change_link(channel, std::move(*link));
  auto& memo = std::get<save_memo>(report);
  gateway_.actors.commit({put(channel_memo_row{channel.registration.account(), std::move(memo.memo)})},
                         memo.saved);
}

duration channel_hub::show_typing_in(const chat_route& route) {
  const auto found = channels_.find(route.channel);
  if (found == channels_.end()) return 0ms;
  const auto& channel = found->second;
  const auto interval = channel.registration.traits.typing_interval;
  if (interval > 0ms && channel.can_send()) channel.registration.adapter(show_typing{route});
  return interval;
}

} // namespace holdfast
