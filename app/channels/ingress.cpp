#include "app/channels/ingress.hpp"

#include "actors/inbox/rules.hpp"
#include "app/channels/inbound_prompt.hpp"
#include "app/conversations/attachment_collector.hpp"
#include "messages/log.hpp"
#include "messages/text.hpp"
#include "persistence/queries/approvals.hpp"
#include "persistence/queries/channels.hpp"
#include "persistence/queries/sessions.hpp"

namespace holdfast {

namespace {

const log_scope channel_log{"channels"};

/// Subagents and scheduled runs ask in a chat that belongs to another session.
bool prompts_in(database& db, const session_key& session, const chat_route& chat) {
  return std::ranges::any_of(open_turns(db, session), [&](const turn_row& turn) {
    const auto& route = turn.claim.route;
    return route && route->channel == chat.channel && route->conversation == chat.conversation;
  });
}

} // namespace

void ingress::restore(const stored_inbox& stored) {
  for (const auto& row : stored.pairings) pairings.remember(row);
  parked_.insert(stored.parked.begin(), stored.parked.end());
  restore_ = stored.restore;
}

void ingress::take(message_arrived arrival) {
  auto& to = lanes_.try_emplace(arrival.message.conversation, gateway_.io).first->second;
  to.waiting.push_back(std::move(arrival));
  if (to.waiting.size() == 1) handle(to);
}

void ingress::handle(lane& from) {
  if (closed_)
    return finish(from, failure(error_code::restarting, "the gateway is restarting; send it again"));
  const auto& message = from.message();
  if (trim(message.text).empty() && message.files.empty()) return conclude(from, intake::ignored);
  if (parked_.contains(run_of(message))) return conclude(from, intake::parked);
  if (message.sender.empty() || message.conversation.empty())
    return park(from, "it names no sender or no chat");
  switch (judge_access(channel_, pairings, message)) {
    case access_verdict::offer_pairing:
      return offer_pairing(from);
    case access_verdict::ignore:
      if (message.group.empty() || message.mentioned)
        channel_log.info(
            "{}: the access policy ignores sender {} in chat {}", channel_.name, message.sender,
            fmt::join(message.group.empty() ? std::vector{message.conversation} : message.group, "/"));
      return conclude(from, intake::ignored);
    case access_verdict::admit:
      break;
  }
  std::optional<wall_time> written_at;
  if (channel_.time_at && message.mark) written_at = channel_.time_at(message.mark->position);
  const bool before_restore = may_have_been_answered(restore_, written_at);
  if (message.files.empty() && !before_restore) return choose_session(from);
  // The files of a message that was answered long ago may be gone, and that is no fault.
  unless_admitted_before(from, [this, &from, before_restore] {
    if (before_restore) return park_as_restored(from);
    fetch_files(from);
  });
}

void ingress::unless_admitted_before(lane& from, std::function<void()> next) {
  gateway_.pool.query([run = run_of(from.message())](database& db) { return find_turn(db, run).has_value(); },
                      [this, &from, next = std::move(next)](const result<bool>& known) {
                        if (known.value_or(false)) return conclude(from, intake::duplicate);
                        next();
                      });
}

void ingress::fetch_files(lane& from) {
  const auto& files = from.message().files;
  if (files.size() > max_attachments_per_message)
    return park(from, fmt::format("it has more than {} files", max_attachments_per_message));
  if (from.files.size() == files.size()) return choose_session(from);
  const auto& file = files[from.files.size()];
  if (std::cmp_greater(file.size, max_attachment_bytes))
    return park(from, fmt::format("a file is larger than {} MiB", max_attachment_bytes >> 20));

  const auto stored = [this, &from](result<attachment_block> attachment) {
    if (closed_) return handle(from);
    if (attachment) {
      from.files.emplace_back(std::move(*attachment));
      return fetch_files(from);
    }
    if (after_failed_download(attachment.error().code, ++from.failed_fetches) == inbox_move::park)
      return park(from, "a file could not be fetched: " + attachment.error().message);
    later(from, wait_after(from.failed_fetches), [this, &from] { fetch_files(from); });
  };
  const auto fetched = [this, &from, &file, stored](result<std::string> bytes) {
    if (!bytes) return stored(std::unexpected{bytes.error()});
    if (!from.file_lease) from.file_lease = gateway_.get<attachment_collector>().create_lease();
    gateway_.pool.run(
        [store = attachment_store{gateway_.paths.state, from.file_lease}, bytes = std::move(*bytes),
         name = file.name, type = file.media_type] { return store.store(bytes, name, type); },
        stored);
  };
  channel_.adapter(
      fetch_file{file.reference, max_attachment_bytes, reply<std::string>{gateway_.on_loop(fetched)}});
}

void ingress::choose_session(lane& from) {
  const auto config = gateway_.config.get();
  const auto& message = from.message();
  const auto session = session_for(channel_, *config, message);
  if (!session) return park(from, session.error().message);
  const bool owner = is_owner(channel_, *config, pairings, message.sender);
  const auto approval = owner ? parse_approval_id(message) : std::nullopt;
  if (!approval) return admit(from, *session, owner);
  gateway_.pool.query(
      [call = *approval, own = *session, here = route_of(message),
       in_group = !message.group.empty()](database& db) {
        const auto asking = session_of_call(db, call).value_or(own);
        // In a group, the owner answers the prompts of the other members' sessions too.
        return (in_group && in_same_room(own, asking)) || prompts_in(db, asking, here) ? asking : own;
      },
      [this, &from, own = *session](const result<session_key>& found) {
        admit(from, found.value_or(own), true);
      });
}

void ingress::admit(lane& from, const session_key& session, bool owner) {
  const auto config = gateway_.config.get();
  const auto& message = from.message();
  const bool in_group = !message.group.empty();
  const auto& replies = config->messages;
  submit request{
      .run = run_of(message),
      .blocks = from.files,
      .claim = {.source = turn_source::channel,
                .owner = owner,
                .mode = in_group ? replies.group_chat.visible_replies.value_or(replies.visible_replies)
                                 : replies.visible_replies,
                .route = route_of(message),
                .requester = channel_.name + ':' + message.sender,
                .source_message = message.message_id},
  };
  if (auto text = format_inbound_prompt(message,
                                        in_group && config->session.group_scope != group_sharing::per_sender);
      !text.empty())
    request.blocks.insert(request.blocks.begin(), text_block{std::move(text)});
  add_bookmark(request.alongside, message);

  gateway_.actors.request<session_protocol>(
      session.value, std::move(request), gateway_.on_loop([this, &from](const result<admission>& admitted) {
        if (!admitted) return take_refusal(from, admitted.error());
        from.refusals = 0;
        finish(from, admitted->fresh ? intake::accepted : intake::duplicate);
      }));
}

void ingress::take_refusal(lane& from, const error& fault) {
  if (closed_) return handle(from);
  const bool store_is_failing = gateway_.health.storage_fault.has_value();
  switch (after_refusal({.code = fault.code,
                         .refusals = from.refusals + 1,
                         .sender_retries = from.waiting.front().sender_retries,
                         .store_is_failing = store_is_failing})) {
    case inbox_move::stop_receiving:
      close();
      return handle(from);
    case inbox_move::hand_back:
      return finish(from, std::unexpected{fault});
    case inbox_move::park:
      return unless_admitted_before(from, [this, &from, fault] { park(from, fault.message); });
    case inbox_move::try_again:
      if (!store_is_failing) ++from.refusals;
      return later(from, wait_after(from.refusals), [this, &from] { choose_session(from); });
  }
}

void ingress::offer_pairing(lane& from) {
  const auto& message = from.message();
  const auto offer = pairings.offer(channel_.name, message, wall_now());
  if (!offer) return conclude(from, intake::ignored);
  channel_log.info("{}: sender {} asks to be paired; see `holdfast pairing list`", channel_.name,
                   message.sender);
  conclude(from, intake::ignored, offer->changes,
           outbound{.route = route_of(message),
                    .text = fmt::format(
                        "This bot is private. Your pairing code is `{1}`. Within an hour, its owner "
                        "can let you in with:\n\n`holdfast pairing approve {0} {1}`",
                        channel_.name, offer->code),
                    .kind = outbound_kind::notice});
}

void ingress::park_as_restored(lane& from) {
  const bool first = told_of_restore_.insert(route_of(from.message())).second;
  park(from,
       "the gateway has been restored from a backup, and may already have answered what was sent before that",
       first ? parking_reason::fresh : parking_reason::repeated);
}

void ingress::park(lane& from, const std::string& reason, parking_reason kind) {
  const auto& message = from.message();
  const parked_row row{run_of(message),         channel_.name,  wall_now(),
                       message.conversation,    message.sender, valid_utf8(reason),
                       valid_utf8(message.text)};
  log_scope{channel_log.subsystem, {}, row.run}.error("{}: parked a message, because {}", channel_.name,
                                                      reason);
  parked_.insert(row.run);
  if (message.sender.empty() || message.conversation.empty() || kind == parking_reason::repeated)
    return conclude(from, intake::parked, {put(row)});
  conclude(from, intake::parked, {put(row)},
           outbound{.route = route_of(message),
                    .text = fmt::format("Your message was set aside unread ({}). Please resend your request.",
                                        row.reason),
                    .kind = outbound_kind::notice,
                    .reply_to = message.message_id});
}

void ingress::conclude(lane& from, intake outcome, const std::vector<change>& changes,
                       std::optional<outbound> say) {
  auto all = changes;
  add_bookmark(all, from.message());
  if (all.empty()) return finish(from, outcome);
  const auto committed = gateway_.on_loop([this, &from, outcome, changes, say](const result<done>& commit) {
    if (commit) return finish(from, outcome);
    if (closed_) return handle(from);
    later(from, longest_wait(),
          [this, &from, outcome, changes, say] { conclude(from, outcome, changes, say); });
  });
  if (!say) return gateway_.actors.commit(std::move(all), committed);
  gateway_.actors.request<outbox_protocol>(outbox_for(say->route).name,
                                           enqueue_outbound{*say, std::move(all)}, committed);
}

void ingress::finish(lane& from, const result<intake>& outcome) {
  from.waiting.front().handled(outcome);
  // Posted, so that a long row of ignored messages does not grow the stack.
  asio::post(gateway_.io, [this, &from] {
    const auto conversation = from.message().conversation;
    from.waiting.pop_front();
    from.files.clear();
    from.file_lease.reset();
    from.failed_fetches = 0;
    if (from.waiting.empty())
      lanes_.erase(conversation);
    else
      handle(from);
  });
}

void ingress::later(lane& from, duration wait, std::function<void()> next) {
  from.timer.expires_after(wait);
  from.timer.async_wait([next = std::move(next)](boost::system::error_code cancelled) {
    if (!cancelled) next();
  });
}

run_id ingress::run_of(const inbound_message& message) const {
  return {channel_.account() + ':' + message.id};
}

chat_route ingress::route_of(const inbound_message& message) const {
  return {channel_.name, message.conversation, message.thread};
}

void ingress::add_bookmark(std::vector<change>& changes, const inbound_message& message) const {
  // A mark without a place only dates its message.
  if (message.mark && !message.mark->place.empty())
    changes.push_back(
        put(bookmark_row{channel_.account(), message.mark->place, message.mark->position, wall_now()}));
}

} // namespace holdfast
