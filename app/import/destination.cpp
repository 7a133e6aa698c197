#include "app/import/destination.hpp"

#include "actors/scheduler/rules.hpp"
#include "actors/session/rules.hpp"
#include "actors/supervisor/boot.hpp"
#include "app/gateway/credentials.hpp"
#include "app/io/json_fields.hpp"
#include "config/paths.hpp"
#include "persistence/instance_lock.hpp"
#include "persistence/queries/jobs.hpp"
#include "persistence/queries/runtime.hpp"
#include "persistence/store.hpp"

namespace holdfast {

namespace {

class running_gateway final : public import_destination {
 public:
  explicit running_gateway(std::unique_ptr<gateway_client> client) : client_(std::move(client)) {}

  result<bool> add(imported_conversation conversation) override {
    return send("import.session", to_json(conversation));
  }
  result<bool> add(const add_job& job) override { return send("import.job", to_json(job)); }

 private:
  result<bool> send(std::string_view method, json::value params) {
    constexpr std::int64_t envelope_bytes = 1024;
    if (std::ssize(json::serialize(params)) + envelope_bytes >
        number_at(client_->hello(), "policy.maxPayload"))
      return failure(error_code::invalid, "it is too large to send; stop the gateway and import again");
    return client_->call(method, std::move(params.as_object())).transform([](const json::value& answer) {
      return flag_at(answer, "fresh");
    });
  }

  std::unique_ptr<gateway_client> client_;
};

/// Runs the same rules as the gateway, one step at a time.
class stopped_gateway final : public import_destination {
 public:
  stopped_gateway(instance_lock lock, const std::filesystem::path& file)
      : lock_(std::move(lock)), store_(file), serials_(record_boot()) {}

  result<bool> add(imported_conversation conversation) override {
    session_state state{.key = conversation.key, .row = find_session(store_.reader(), conversation.key)};
    return take_step<session_step>(
        state, import_session{std::move(conversation.label), std::move(conversation.entries)});
  }

  result<bool> add(const add_job& job) override {
    if (find_job(store_.reader(), job.id)) return false;
    scheduler_state state;
    return take_step<scheduler_step>(state, job).transform([](const added_job& added) {
      return added.fresh;
    });
  }

 private:
  boot_id record_boot() {
    const auto boots = recent_boots(store_.reader(), 1);
    auto [boot, restore, changes] = plan_boot(store_.reader(), boots, wall_now());
    changes.push_back(put(offline_boot(boot, boots)));
    commit(changes);
    return boot.id;
  }

  void commit(const append& changes) {
    if (const auto refused = store_.commit({&changes, 1}).front()) throw storage_error(refused->reason);
  }

  template <class Step, class State, class Command>
  result<typename Command::response> take_step(State& state, const Command& command) {
    Step next{
        state,
        {.now = wall_now(), .config = no_policy_, .serials = serials_, .phase = gateway_phase::stopped}};
    auto answer = decide(next, command);
    commit(next.changes);
    return answer;
  }

  instance_lock lock_;
  store store_;
  serial_source serials_;
  policy no_policy_;
};

} // namespace

std::unique_ptr<import_destination> open_destination(const state_paths& paths) {
  auto lock = instance_lock::acquire(paths.lock(), 0s);
  if (lock || lock.error().code != error_code::conflict)
    return std::make_unique<stopped_gateway>(or_fail(std::move(lock)), paths.database());
  // Not the gateway that the environment names: the files and the ledger go to this state folder.
  const auto local = find_local_access(paths);
  if (!local) throw command_failure("the state folder is in use, and no gateway serves it yet; import again");
  return std::make_unique<running_gateway>(or_fail(gateway_client::connect(*local)));
}

} // namespace holdfast
