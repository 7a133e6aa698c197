#include "actors/plugins/life.hpp"

#include <algorithm>
#include <stdexcept>

namespace holdfast {

namespace {

template <class Named>
const Named& named(const std::vector<Named>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named::name);
  if (found == all.end()) throw std::runtime_error(fmt::format("its set-up did not add {} again", name));
  return *found;
}

const auto& handler_for(const plugin& self, const incoming_turn& /*question*/) {
  return self.before_agent_reply;
}

const auto& handler_for(const plugin& self, const pending_tool_call& /*question*/) {
  return self.before_tool_call;
}

const auto& handler_for(const plugin& self, const finished_tool_call& /*question*/) {
  return self.after_tool_call;
}

const auto& handler_for(const plugin& self, const tool_use& use) {
  return named(self.tools, use.call.handler).run;
}

const auto& handler_for(const plugin& self, const model_question& question) {
  return named(self.providers, question.provider).answer;
}

const auto& handler_for(const plugin& self, const interrupted_turn& /*question*/) {
  return self.owner.value().recover;
}

} // namespace

template <class Value>
sink<Value> plugin_life::in_this_actor(sink<Value> callback) {
  const auto key = line_->new_ticket();
  if (const std::scoped_lock lock{mutex_}; callback && !ended_)
    callbacks_.emplace(key, std::make_shared<sink<Value>>(std::move(callback)));
  return [this, id = id_, line = line_, key](Value value) {
    // Only this life's actor is given it, so `this` is alive.
    auto resume = [this, key, value = std::move(value)]() mutable {
      std::unique_lock lock{mutex_};
      const auto kept = callbacks_.extract(key);
      lock.unlock();
      if (kept) (*std::static_pointer_cast<sink<Value>>(kept.mapped()))(std::move(value));
    };
    line->send(continuation_due{id, {std::move(resume)}});
  };
}

template <class Question>
void plugin_life::take(const ask<Question>& call) {
  handler_for(*plugin_, call.command)(call.command, call.respond);
}

std::optional<std::string> plugin_life::attempt(plugin_mail& mail) {
  try {
    std::visit([this](auto& content) { take(content); }, mail);
    return std::nullopt;
  } catch (const std::exception& fault) {
    return fault.what();
  } catch (...) {
    return "something that is no std::exception";
  }
}

void plugin_life::handle(plugin_mail& mail) {
  if (line_->is_cut() && !std::holds_alternative<retire>(mail)) return;
  // `mail` still holds the reply, so the keeper hears of an exception before it hears of a broken promise.
  line_->send(mail_handled{id_, attempt(mail)});
}

void plugin_life::end() {
  std::unique_lock lock{mutex_};
  ended_ = true;
  auto unanswered = std::exchange(callbacks_, {});
  lock.unlock();
  unanswered.clear();
  plugin_.reset();
  line_->send(life_ended{id_});
}

void plugin_life::take(run_set_up /*order*/) {
  plugin_gateway gateway{[weak = weak_from_this()](gateway_request wanted) {
    if (const auto self = weak.lock()) self->request(std::move(wanted));
  }};
  source_.set_up(plugin_.emplace(plugin{source_.name, source_.config, std::move(gateway)}));
}

void plugin_life::take(switch_service order) {
  if (std::exchange(serves_, order.on) == order.on) return;
  if (const auto& action = order.on ? plugin_->service.start : plugin_->service.stop) action();
}

void plugin_life::take(retire /*order*/) {
  if (std::exchange(receives_, false)) plugin_->channel.value().serve(stop_receiving{});
  take(switch_service{false});
}

void plugin_life::take(const gateway_event& event) {
  for (const auto& subscription : plugin_->subscriptions)
    if (subscription.index == event.index()) subscription.take(event);
}

void plugin_life::take(channel_request& request) {
  if (std::holds_alternative<stop_receiving>(request)) receives_ = false;
  if (auto* start = std::get_if<start_channel>(&request)) {
    receives_ = true;
    start->report = [weak = weak_from_this()](channel_report news) {
      if (const auto self = weak.lock()) self->report(std::move(news));
    };
  }
  plugin_->channel.value().serve(request);
}

void plugin_life::request(gateway_request wanted) {
  std::visit([this](auto& asked) { asked.then = in_this_actor(std::move(asked.then)); }, wanted);
  line_->send(request_made{id_, std::move(wanted)});
}

void plugin_life::report(channel_report news) {
  const auto reroute = [this]<class T>(reply<T>& respond) {
    respond = reply<T>{in_this_actor(sink<result<T>>{std::move(respond)})};
  };
  if (auto* arrived = std::get_if<message_arrived>(&news)) reroute(arrived->handled);
  if (auto* memo = std::get_if<save_memo>(&news)) reroute(memo->saved);
  line_->send(channel_reported{id_.plugin, std::move(news)});
}

} // namespace holdfast
