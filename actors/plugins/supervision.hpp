// One plugin as the keeper sees it: its queue, its deadlines and its restarts. Time is an argument.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "actors/plugins/mail.hpp"
#include "actors/plugins/manifest.hpp"

namespace holdfast {

/// CAF does not bound mailboxes, so the keeper bounds what waits for a plugin.
inline constexpr std::size_t max_waiting_mail = 10'000;
/// A thread that never returns cannot be reclaimed.
inline constexpr std::size_t max_stuck_lives = 8;

BOOST_DEFINE_ENUM_CLASS(plugin_state,
                        running,    //
                        restarting, //
                        stuck       // it has too many threads that have not returned
)

struct plugin_status {
  plugin_state state{};
  bool service_running{};
  /// Waiting for the plugin, or for its answer.
  std::int64_t mailbox{};
  int restarts{};
  std::optional<std::string> last_fault;
};
BOOST_DESCRIBE_STRUCT(plugin_status, (), (state, service_running, mailbox, restarts, last_fault))

/// A life's actor.
struct life_port {
  sink<plugin_mail> send;
  /// After the mail that it has been sent.
  std::function<void()> end;
};

/// Hands a life one piece of mail at a time. So when it fails, what it never saw goes to its successor.
class supervised_plugin {
 public:
  /// Life 0 has been set up.
  supervised_plugin(plugin_manifest manifest, std::function<life_port(int number)> spawn, steady_time now);

  void take(plugin_call call);
  void take(const call_answered& answer);
  void take(call_progressed progress);
  void take(const mail_handled& handled);
  void take(continuation_due due);
  void take(const life_ended& ended);
  void take(switch_channel order);
  void take(channel_reported news);
  void take(const gateway_health& health);

  /// Does what is due. Returns when to call it again, if nothing else happens first.
  std::optional<steady_time> attend(steady_time now);
  /// Ends every life. Nobody is answered, for the gateway has stopped.
  void end(bool retire_first);

  const plugin_status& status() const { return status_; }
  const std::string& name() const { return manifest_.name; }

 private:
  struct life {
    life_port port;
    std::size_t open_calls{};
    bool told_to_end{};
  };
  struct waiting_call {
    plugin_call call;
    /// Set at the next `attend`.
    std::optional<steady_time> since;
  };
  struct open_call {
    int life{};
    std::string what;
    duration timeout{};
    steady_time deadline;
    sink<error> fail;
    sink<std::string> progress;
  };
  /// The mail whose handler has not returned.
  struct handling {
    ticket id;
    std::string what;
    duration timeout{};
    steady_time deadline;
  };

  void expire(steady_time now);
  void revive(steady_time now);
  void give_up_waiting(steady_time now);
  std::optional<plugin_call> next_mail();
  void hand_over(plugin_call call, steady_time now);
  void refuse(const plugin_call& call, std::string_view why) const;
  std::optional<open_call> close(ticket id);
  /// Fails the call, if it is open, and replaces the life, if it is the current one.
  void fault(int life, ticket id, const std::string& problem, std::string_view detail = {});
  void end_if_done(int number);
  std::size_t stuck_lives() const;

  plugin_manifest manifest_;
  std::function<life_port(int)> spawn_;
  std::map<int, life> lives_;
  /// Empty between two lives.
  std::optional<int> current_;
  steady_time born_at_;
  std::optional<steady_time> respawn_at_;
  int deaths_in_a_row_{};

  std::optional<handling> handling_;
  std::deque<waiting_call> waiting_;
  std::map<ticket, open_call> open_;
  std::set<std::pair<steady_time, ticket>> deadlines_;
  bool overflowing_{};

  bool service_wanted_{};
  std::optional<start_channel> channel_start_;
  bool receiving_wanted_{};
  /// The current life has yet to hear of `receiving_wanted_`.
  bool channel_owed_{};
  plugin_status status_;
};

} // namespace holdfast
