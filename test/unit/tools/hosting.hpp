#pragma once

#include "app/io/blocking_pool.hpp"
#include "app/io/crypto.hpp"
#include "app/io/files.hpp"
#include "app/tools/tool_host.hpp"
#include "config/settings.hpp"

namespace holdfast {

/// A tool host on the test's own thread, with a scratch folder that holds a state folder and a workspace.
class hosting : public testing::Test {
 protected:
  hosting() {
    std::filesystem::create_directories(paths.state);
    use_workspace(workspace);
  }
  ~hosting() override {
    pool.stop();
    std::filesystem::remove_all(root);
  }

  void use_workspace(const std::filesystem::path& folder) {
    std::filesystem::create_directories(folder);
    settings values{.paths = paths};
    values.resolved_agents[agent_id{"main"}].workspace = folder;
    config.set(std::move(values));
  }

  call_row new_call(std::string name, json::object arguments = {}) {
    return {.id = {++last_id},
            .session = {"agent:main:main"},
            .name = std::move(name),
            .arguments = std::move(arguments)};
  }

  using answer = std::shared_ptr<std::optional<tool_report>>;

  answer send(tool_operation operation, const call_row& call) {
    auto slot = std::make_shared<std::optional<tool_report>>();
    host.requests()({.operation = operation, .call = call, .report = [slot](tool_report report) {
                       if (std::holds_alternative<tool_progress>(report)) return;
                       EXPECT_FALSE(slot->has_value()) << "it reported twice";
                       *slot = std::move(report);
                     }});
    return slot;
  }

  void run_until(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!condition() && std::chrono::steady_clock::now() < deadline) io.run_one_for(10ms);
    ASSERT_TRUE(condition());
  }

  template <class Report = tool_finished>
  Report await(const answer& slot) {
    run_until([&] { return slot->has_value(); });
    return std::get<Report>(slot->value());
  }

  template <class Report = tool_finished>
  Report perform(tool_operation operation, const call_row& call) {
    return await<Report>(send(operation, call));
  }

  /// The result's text, after "error: " if it is one.
  std::string use(std::string name, json::object arguments = {}) {
    const auto outcome = perform(tool_operation::run, new_call(std::move(name), std::move(arguments)));
    return (outcome.is_error ? "error: " : "") + outcome.text;
  }

  void put_file(const std::filesystem::path& name, std::string_view bytes) const {
    std::ofstream{workspace / name} << bytes;
  }
  std::string file(const std::filesystem::path& name) const {
    return read_file(workspace / name).value_or("(none)");
  }

  std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("holdfast-" + to_hex(random_bytes(8)));
  std::filesystem::path workspace = root / "workspace";
  state_paths paths{.home = root, .state = root / "state", .config = root / "holdfast.json"};
  latest<settings> config;
  asio::io_context io;
  asio::executor_work_guard<asio::io_context::executor_type> stay_awake{io.get_executor()};
  blocking_pool pool{io, paths.database()};
  tool_host host{io};
  std::int64_t last_id{};
};

} // namespace holdfast
