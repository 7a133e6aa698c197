// `holdfast gateway install` and `holdfast gateway uninstall`.
#include <pwd.h>
#include <unistd.h>

#include <fmt/ranges.h>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/io/child_output.hpp"
#include "app/io/files.hpp"
#include "app/plugins/loader.hpp"
#include "app/restarts/installed_program.hpp"
#include "app/service/carried_variables.hpp"
#include "app/service/notifications.hpp"
#include "app/service/unit_file.hpp"
#include "config/settings.hpp"
#include "config/variables.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace {

namespace fs = std::filesystem;

/// systemctl waits for a drain and a start, and systemd bounds both.
constexpr duration systemctl_patience = 2 * longest_start;

/// The unit that a command is about. Root's is a system unit, since root often has no user manager.
class service {
 public:
  explicit service(invocation& call) : name(call.text("name", "holdfast")) {
    if (name.ends_with(".service")) name.resize(name.rfind('.'));
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) || letter == '-' || letter == '_';
    };
    if (name.empty() || name.size() > 200 || name.starts_with('-') || !std::ranges::all_of(name, is_plain))
      throw command_failure("--name takes letters, digits, - and _", exit_status::usage);
    const fs::path chosen = process_environment("XDG_CONFIG_HOME").value_or("");
    const auto own_folder = (chosen.is_absolute() ? chosen : call.paths().home / ".config") / "systemd/user";
    file = (scope == unit_scope::system ? "/etc/systemd/system" : own_folder) / (name + ".service");
  }

  /// For a message: how the user would type it.
  std::string typed(std::string_view program, std::string_view words) const {
    return fmt::format("`{}{} {} {}`", program, scope == unit_scope::user ? " --user" : "", words, name);
  }

  /// The installed text, if there is any. A unit that someone else wrote or edited ends the command.
  std::optional<std::string> installed_text() const {
    const auto loaded_from = property("FragmentPath");
    const bool present = fs::exists(fs::symlink_status(file));
    if (!present && (loaded_from.empty() || !fs::exists(loaded_from))) return std::nullopt;
    auto text = read_file(file).value_or("");
    if (fs::is_symlink(file) || !is_our_unit(text))
      throw command_failure(
          fmt::format("{} was written or edited by someone else, and is left as it is. Remove it, or choose "
                      "another --name.",
                      present ? file.string() : loaded_from));
    return text;
  }

  bool is_active() const {
    const auto state = property("ActiveState");
    return state == "active" || state == "reloading";
  }

  void order(const std::vector<std::string>& words) const {
    if (const auto outcome = systemctl(words); !outcome)
      throw command_failure(fmt::format("`systemctl {}` failed: {}\nSee {}.", fmt::join(words, " "),
                                        outcome.error().message, typed("journalctl", "-u")));
  }

  std::string unit() const { return file.filename(); }

  unit_scope scope = ::geteuid() == 0 ? unit_scope::system : unit_scope::user;
  std::string name;
  fs::path file;

 private:
  result<std::string> systemctl(std::vector<std::string> words) const {
    if (scope == unit_scope::user) words.insert(words.begin(), "--user");
    return output_of({"systemctl", std::move(words), whole_environment()}, systemctl_patience);
  }

  std::string property(std::string_view key) const {
    const auto value = systemctl({"show", "--value", fmt::format("--property={}", key), unit()});
    if (value) return std::string{trim(*value)};
    const bool lacks_session = scope == unit_scope::user && value.error().code == error_code::invalid;
    throw command_failure(fmt::format(
        "a service needs systemd, and systemctl got no answer from it: {}\n{}Under another service manager, "
        "run "
        "`holdfast gateway run`.",
        value.error().message,
        lacks_session
            ? "A user's own systemd comes with libpam-systemd and a real login, not with su or sudo. "
            : ""));
  }
};

/// Without lingering, a user's systemd runs only while that user is logged in.
bool ends_at_logout(const service& target) {
  const passwd* account = ::getpwuid(::geteuid());
  std::error_code unreadable;
  return target.scope == unit_scope::user &&
         !(account && fs::exists(fs::path{"/var/lib/systemd/linger"} / account->pw_name, unreadable));
}

void save_variables(const state_paths& paths, const carried_variables& carried) {
  or_fail(make_directories(paths.state));
  or_fail(write_file_atomically(fs::weakly_canonical(env_file(paths)), carried.env_file_text));
}

void install(invocation& call) {
  const service target{call};
  const auto& paths = call.paths();
  const auto carried = or_fail(variables_to_carry(paths), exit_status::bad_config);
  const auto text =
      or_fail(unit_text({target.scope, started_as().lexically_normal(), paths.state, carried.open}));
  if (call.has("print")) return call.show({{"text", text}}, [&] { fmt::print("{}", text); });

  if (target.scope == unit_scope::system && process_environment("SUDO_USER").value_or("root") != "root" &&
      !call.has("as-root"))
    throw command_failure(
        "under sudo, the gateway and its agents' commands would run as root. Run this without sudo, or add "
        "--as-root.");
  or_fail(check_plugins(call.config().plugins), exit_status::bad_config);
  const auto before = target.installed_text();
  if (before && !unit_serves(*before, paths.state))
    throw command_failure(fmt::format(
        "{} serves another state folder. Uninstall it, or choose another --name.", target.file.string()));
  const bool active = target.is_active();
  if (!active && call.running_gateway())
    throw command_failure(
        fmt::format("a gateway runs on {} already. End it with `holdfast gateway stop`, and run this again.",
                    paths.state.string()));

  if (!carried.added.empty()) save_variables(paths, carried);
  if (before != text) {
    or_fail(make_directories(target.file.parent_path(), 0755));
    or_fail(write_file_atomically(target.file, text, 0644));
  }
  const bool changed = before != text || !carried.added.empty();
  // By its path, which also works where systemd has another XDG_CONFIG_HOME than this shell.
  target.order({"enable", target.file});
  if (active && changed && !call.has("json"))
    print_line("Restarting the service, once running work has finished.");
  std::fflush(stdout);
  target.order({active && changed ? "restart" : "start", target.unit()});

  auto warnings = carried.warnings;
  if (ends_at_logout(target))
    warnings.emplace_back(
        "It runs only while you are logged in. To keep it running: `loginctl enable-linger`.");
  if (target.scope == unit_scope::system)
    warnings.emplace_back("It runs as root, and so do its agents' commands.");
  call.show({{"unit", target.file.string()},
             {"changed", changed},
             {"saved", to_json(carried.added)},
             {"warnings", to_json(warnings)}},
            [&] {
              print_line(fmt::format("{} {}.", before == text ? "Kept" : "Wrote", target.file.string()));
              if (!carried.added.empty())
                print_line(fmt::format("Saved {} in {}, which only you can read.",
                                       fmt::join(carried.added, ", "), env_file(paths).string()));
              print_line(fmt::format("The gateway is running: see {}.", target.typed("systemctl", "status")));
              for (const auto& warning : warnings) print_line(warning);
            });
}

void uninstall(invocation& call) {
  const service target{call};
  const bool installed = target.installed_text().has_value();
  if (installed) {
    target.order({"stop", target.unit()});
    target.order({"disable", target.unit()});
    fs::remove(target.file);
    target.order({"daemon-reload"});
  }
  call.show({{"unit", target.file.string()}, {"changed", installed}}, [&] {
    print_line(installed ? fmt::format("Stopped the gateway, and removed {}. Its state folder is untouched.",
                                       target.file.string())
                         : fmt::format("There is no {}.", target.file.string()));
  });
}

} // namespace

void add_service_commands(command_list& commands) {
  const command_option name{"name", "NAME", "The unit's name (default holdfast)"};
  commands.push_back({.words = "gateway install",
                      .summary = "Run the gateway as a systemd service, now and at each start",
                      .options = {name,
                                  {"print", "", "Print the unit, and change nothing"},
                                  {"as-root", "", "Under sudo, do install a service that runs as root"}},
                      .run = install});
  commands.push_back({.words = "gateway uninstall",
                      .summary = "Stop the service and remove its unit; all data stays",
                      .options = {name},
                      .run = uninstall});
}

} // namespace holdfast
