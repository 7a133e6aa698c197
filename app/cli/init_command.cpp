// `holdfast init`: a few questions, a check of the model, and a commented config.
#include <termios.h>
#include <unistd.h>

#include <iostream>

#include "app/cli/command.hpp"
#include "app/cli/output.hpp"
#include "app/io/config_file.hpp"
#include "app/io/files.hpp"
#include "app/providers/model_check.hpp"
#include "config/resolve.hpp"
#include "messages/text.hpp"

namespace holdfast {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view config_template =
    R"(// Holdfast's config, in JSON5. A running gateway picks up your edits; `holdfast config validate` checks them.
// "${{NAME}}" in a string is read from the environment, or from a .env file in the state folder.
{{
  gateway: {{
    // It listens on this machine only. Its token is in the state folder, in the file `token`.
    port: 18789,
  }},

  models: {{
    providers: {{
{provider}    }},
  }},

  agents: {{
    defaults: {{
      // `fallbacks` are tried in order when `primary` is down or rate-limited.
      model: {{ primary: {model}, fallbacks: [] }},
      // The agent's files and instructions. By default, `workspace` in the state folder.
      // workspace: "~/assistant",
    }},
  }},

  tools: {{
    // Shell commands: "ask" you first, run with "full" freedom, or "deny" them all.
    exec: {{ mode: {exec} }},
  }},

  // To reach it from a chat app:
  // channels: {{ telegram: {{ botToken: "${{TELEGRAM_BOT_TOKEN}}" }} }},
}}
)";

/// As a string of the config, in which `${NAME}` keeps its meaning.
std::string literal(std::string_view text) {
  return json::serialize(json::string{text});
}

/// Empty if the environment has no key for the provider.
std::string_view find_set_key_variable(const builtin_provider* builtin) {
  if (builtin)
    for (const auto name : builtin->key_variables)
      if (!name.empty() && process_environment(std::string{name})) return name;
  return {};
}

/// An option answers its question. So does the default, under `--yes` or once the input has ended.
struct interview {
  invocation& call;

  std::string read_line(std::string_view question, bool hidden = false) const {
    if (call.has("yes") || !std::cin) return {};
    termios usual{};
    const bool hide = hidden && ::tcgetattr(STDIN_FILENO, &usual) == 0;
    auto quiet = usual;
    quiet.c_lflag = (quiet.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL;
    if (hide) ::tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    std::cerr << question << ": " << std::flush;
    std::string line;
    std::getline(std::cin, line);
    if (hide) ::tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    return valid_utf8(trim(line));
  }

  std::string ask(std::string_view option, std::string_view question, std::string_view fallback,
                  const std::vector<std::string_view>& choices = {}) const {
    const auto listed = choices.empty() ? "" : fmt::format(" ({})", fmt::join(choices, ", "));
    const auto prompt =
        fmt::format("{}{}{}", question, listed, fallback.empty() ? "" : fmt::format(" [{}]", fallback));
    while (true) {
      auto answer = call.has(option) ? call.text(option) : read_line(prompt);
      if (answer.empty()) answer = fallback;
      if (choices.empty() ? !answer.empty() : std::ranges::count(choices, answer) > 0) return answer;
      if (call.has(option) || call.has("yes") || !std::cin || ::isatty(STDIN_FILENO) == 0)
        throw command_failure(fmt::format("--{} needs a value{}", option, listed), exit_status::usage);
    }
  }

  /// A key that is in the environment stays there.
  std::string key_line(std::string_view variable) const {
    auto key = call.has("api-key-env") ? "${" + call.text("api-key-env") + '}' : "";
    if (key.empty() && !variable.empty()) key = fmt::format("${{{}}}", variable);
    if (key.empty()) key = read_line("API key (not shown; empty for none)", true);
    return key.empty() ? "" : fmt::format("        apiKey: {},\n", literal(key));
  }

  std::string config_text() const {
    std::vector<std::string_view> providers;
    std::string_view suggested;
    for (const auto& builtin : list_builtin_providers()) {
      providers.push_back(builtin.name);
      if (suggested.empty() && !builtin.is_local() && !find_set_key_variable(&builtin).empty())
        suggested = builtin.name;
    }
    providers.insert(providers.end() - 1, "local");
    const auto name = ask("provider", "Model provider",
                          call.has("base-url") ? "local"
                          : suggested.empty()  ? "demo"
                                               : suggested,
                          providers);
    const auto* builtin = find_builtin_provider(name);
    std::string lines;
    std::string model = "demo";
    if (name != "demo") {
      if (!builtin || call.has("base-url"))
        lines = fmt::format(
            "        baseUrl: {},\n",
            literal(ask("base-url", "Address of the OpenAI-compatible server", "http://127.0.0.1:11434/v1")));
      lines += key_line(find_set_key_variable(builtin));
      model = ask("model", "Model", builtin ? builtin->default_model : "");
      if (!builtin || builtin->is_local())
        lines += fmt::format(
            "        // Set contextWindow to what the server allows, in tokens.\n"
            "        models: [{{ id: {}, contextWindow: 32000 }}],\n",
            literal(model));
    }
    const auto exec = ask("exec", "Shell commands", "ask", {"ask", "full", "deny"});
    return fmt::format(
        config_template,
        fmt::arg("provider", lines.empty() ? ""
                                           : fmt::format("      {}: {{\n{}      }},\n",
                                                         name.contains('-') ? literal(name) : name, lines)),
        fmt::arg("model", literal(name + '/' + model)), fmt::arg("exec", literal(exec)));
  }
};

void require_working_model(const settings& values, const std::string& model) {
  const auto results = check_model(values, model, [](const check_result& result) {
    std::cerr << "  " << printable(format_check_result(result)) << '\n';
  });
  if (const auto* failed = find_failed_check(results))
    throw command_failure(failed->detail + "\nNothing was written. --no-check writes the config anyway.");
}

void init(invocation& call) {
  const auto& paths = call.paths();
  const bool replaces = fs::exists(paths.config);
  if (replaces && !call.has("force"))
    throw command_failure(paths.config.string() + " exists already; --force replaces it, and keeps a copy");
  const auto loaded = or_fail(parse_settings(interview{call}.config_text(), paths), exit_status::bad_config);
  const auto& model = loaded.values.agent(loaded.values.default_agent)->model;
  if (!call.has("no-check")) {
    std::cerr << "Checking " << printable(model) << "...\n";
    require_working_model(loaded.values, model);
  }
  if (replaces) {
    fs::path copy = paths.config.string() + ".bak";
    for (int number = 2; fs::exists(copy); ++number)
      copy = fmt::format("{}.bak{}", paths.config.string(), number);
    or_fail(write_file_atomically(copy, or_fail(read_config_file(paths.config))));
  }
  or_fail(write_config_file(paths, loaded.text, config_privacy::owner_only));
  call.show({{"path", paths.config.string()}, {"model", model}}, [&] {
    print_line(
        fmt::format("Wrote {}.\nStart the gateway with `holdfast gateway run`, or as a service with "
                    "`holdfast gateway install`.\n"
                    "Then talk to it with `holdfast chat`.",
                    paths.config.string()));
  });
}

} // namespace

void add_init_commands(command_list& commands) {
  commands.push_back(
      {.words = "init",
       .summary = "Choose a model, check it and write a config",
       .options = {{"provider", "NAME", "A built-in provider such as openai or ollama, or local or demo"},
                   {"base-url", "URL", "The provider's address"},
                   {"api-key-env", "NAME", "The environment variable that holds its key"},
                   {"model", "ID", "The model's id at that provider"},
                   {"exec", "MODE", "For shell commands: ask, full or deny"},
                   {"yes", "", "Ask nothing, and take the defaults"},
                   {"no-check", "", "Do not call the model"},
                   {"force", "", "Replace the config that is there"}},
       .run = init});
}

} // namespace holdfast
