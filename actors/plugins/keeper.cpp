#include "actors/plugins/keeper.hpp"

#include <condition_variable>
#include <cstdlib>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <caf/actor_system.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "actors/engine/earliest.hpp"
#include "actors/engine/interfaces.hpp"
#include "actors/engine/system_config.hpp"
#include "actors/telemetry.hpp"

namespace holdfast {

namespace {

using plugin_actor = accepts<plugin_mail>;
using keeper_actor = accepts<keeper_mail>;

/// For the plugins' own stops and destructors.
constexpr duration parting_grace = 1s;

/// An actor system waits for all its threads when it ends. Plugins get one of their own, so that it can be
/// abandoned.
struct own_system {
  system_config config{scheduling::threads};
  caf::actor_system system{config};
};

} // namespace

/// A life that was left behind holds this for ever, but uses only the counts.
struct plugin_actors::common {
  template <class Change>
  void update(Change change) {
    const std::scoped_lock lock{mutex};
    change();
    changed.notify_all();
  }

  plugin_surroundings around;
  std::shared_ptr<keeper_line> line;
  std::unique_ptr<own_system> threads;
  keeper_actor keeper;

  std::mutex mutex;
  std::condition_variable changed;
  std::vector<plugin_status> statuses;
  int lives{};
  bool keeper_ended{};
};

namespace {

using shared_common = std::shared_ptr<plugin_actors::common>;

class life_actor final : public plugin_actor::base {
 public:
  life_actor(caf::actor_config& config, std::shared_ptr<plugin_life> life, shared_common shared)
      : plugin_actor::base(config), life_(std::move(life)), shared_(std::move(shared)) {}

  const char* name() const override { return "plugin"; }

  behavior_type make_behavior() override {
    return {[this](letter<plugin_mail>& next) { life_->handle(next.content); }};
  }

  void on_exit() override {
    life_->end();
    shared_->update([this] { --shared_->lives; });
  }

 private:
  std::shared_ptr<plugin_life> life_;
  shared_common shared_;
};

class keeper final : public keeper_actor::base {
 public:
  keeper(caf::actor_config& config, shared_common shared, std::vector<kept_plugin> plugins)
      : keeper_actor::base(config),
        shared_(std::move(shared)),
        series_(series_of_actors(shared_->around.metrics, "plugin")) {
    plugins_.reserve(plugins.size());
    for (auto& one : plugins) {
      auto spawn = [this, index = plugins_.size(), source = std::move(one.source),
                    first = std::move(one.first_life)](int number) mutable {
        return spawn_life(number == 0
                              ? std::move(first)
                              : std::make_shared<plugin_life>(life_id{index, number}, source, shared_->line));
      };
      plugins_.emplace_back(std::move(one.manifest), std::move(spawn), now());
    }
    handed_at_.resize(plugins_.size());
  }

  const char* name() const override { return "plugin_keeper"; }

  behavior_type make_behavior() override {
    set_exception_handler([](std::exception_ptr&) -> caf::error {
      log_scope{"plugins"}.error("the plugins' supervisor died, so the gateway exits");
      std::_Exit(EXIT_FAILURE);
    });
    return {[this](letter<keeper_mail>& next) {
      if (shared_->line->is_cut()) return;
      std::visit([this](auto& mail) { take(std::move(mail)); }, next.content);
      attend();
    }};
  }

  void on_exit() override {
    // On the deterministic scheduler this is a crash, which gives no warning.
    for (auto& plugin : plugins_) plugin.end(shared_->threads != nullptr);
    plugins_.clear();
    timers_.clear();
    shared_->update([this] { shared_->keeper_ended = true; });
  }

 private:
  template <class Mail>
  void take(Mail mail) { // NOLINT(performance-unnecessary-value-param): most kinds are moved on
    if constexpr (requires { mail.life; })
      plugins_[mail.life.plugin].take(std::move(mail));
    else
      plugins_[mail.plugin].take(std::move(mail));
  }

  void take(const mail_handled& handled) {
    if (const auto handed = std::exchange(handed_at_[handled.life.plugin], std::nullopt))
      series_.handling->Observe(telemetry::seconds{now() - *handed}.count());
    plugins_[handled.life.plugin].take(handled);
  }

  void take(const life_ended& ended) {
    series_.live->Decrement();
    plugins_[ended.life.plugin].take(ended);
  }

  void take(const gateway_health& health) {
    for (auto& plugin : plugins_) plugin.take(health);
  }

  void take(keeper_alarm /*alarm*/) {
    if (armed_for_ && *armed_for_ <= now()) armed_for_.reset();
  }

  void take(request_made made) {
    const auto& asker = plugins_[made.life.plugin].name();
    std::visit(overloaded{[&](gateway_ask<wait_for>& wait) {
                            const auto span = std::clamp<duration>(wait.command.span, 0ms, 365 * 24h);
                            timers_.emplace(now() + span, std::move(wait.then));
                          },
                          [&](auto& other) { carry_out(shared_->around, asker, std::move(other)); }},
               made.request);
  }

  life_port spawn_life(std::shared_ptr<plugin_life> life) {
    const auto index = life->id().plugin;
    shared_->update([this] { ++shared_->lives; });
    series_.live->Increment();
    if (life->id().number > 0) series_.restarts->Increment();
    const plugin_actor actor =
        shared_->threads ? shared_->threads->system.spawn<life_actor, caf::detached>(std::move(life), shared_)
                         : home_system().spawn<life_actor>(std::move(life), shared_);
    return {[this, actor, index](plugin_mail mail) {
              handed_at_[index] = now();
              post(actor, std::move(mail));
            },
            [actor] { caf::anon_send_exit(actor, caf::exit_reason::user_shutdown); }};
  }

  /// Does whatever is due, and sets the alarm for what is not yet.
  void attend() {
    const auto time = now();
    while (!timers_.empty() && timers_.begin()->first <= time)
      timers_.extract(timers_.begin()).mapped()(holdfast::done{});
    auto next = timers_.empty() ? std::nullopt : std::optional{timers_.begin()->first};
    for (auto& plugin : plugins_) next = earliest(next, plugin.attend(time));
    show_status();
    // CAF cannot cancel a delayed message, so there is a new one only for an earlier time.
    if (!next || (armed_for_ && *armed_for_ <= *next)) return;
    armed_for_ = next;
    delayed_anon_send(caf::actor_cast<keeper_actor>(this),
                      std::chrono::ceil<std::chrono::microseconds>(*next - time),
                      letter<keeper_mail>{keeper_alarm{}});
  }

  void show_status() {
    std::int64_t mailbox = 0;
    const std::scoped_lock lock{shared_->mutex};
    for (std::size_t index = 0; index < plugins_.size(); ++index)
      mailbox += (shared_->statuses[index] = plugins_[index].status()).mailbox;
    series_.mailbox->Set(static_cast<double>(mailbox));
  }

  steady_time now() { return clock().now(); }

  shared_common shared_;
  actor_series series_;
  std::vector<supervised_plugin> plugins_;
  std::vector<std::optional<steady_time>> handed_at_;
  std::multimap<steady_time, sink<result<holdfast::done>>> timers_;
  std::optional<steady_time> armed_for_;
};

} // namespace

plugin_actors::plugin_actors(plugin_surroundings around, std::vector<kept_plugin> plugins,
                             std::shared_ptr<keeper_line> line)
    : common_(std::make_shared<common>(std::move(around), std::move(line))) {
  if (common_->around.mode == scheduling::threads) common_->threads = std::make_unique<own_system>();
  common_->statuses.resize(plugins.size());
  common_->keeper = common_->around.actors.system().spawn<keeper>(common_, std::move(plugins));
  common_->line->open([actor = common_->keeper](keeper_mail mail) { post(actor, std::move(mail)); });
}

plugin_actors::~plugin_actors() {
  common_->line->cut();
  kill_actor(std::exchange(common_->keeper, {}));
  // The deterministic scheduler runs what is left when the runtime ends.
  if (!common_->threads) return;
  std::unique_lock lock{common_->mutex};
  common_->changed.wait(lock, [this] { return common_->keeper_ended; });
  const bool all_returned =
      common_->changed.wait_for(lock, parting_grace, [this] { return common_->lives == 0; });
  lock.unlock();
  if (all_returned) {
    common_->threads.reset();
  } else {
    log_scope{"plugins"}.warn("a plugin has not returned, and is left behind");
    [[maybe_unused]] const auto* abandoned = common_->threads.release();
  }
}

plugin_status plugin_actors::status(std::size_t plugin) const {
  const std::scoped_lock lock{common_->mutex};
  return common_->statuses[plugin];
}

} // namespace holdfast
