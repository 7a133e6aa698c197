// Runs one Code Mode script for the gateway, which enforces its limits by killing this process.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "app/programs/script/confinement.hpp"
#include "app/programs/script/script.hpp"

int main() try {
  using namespace holdfast;
  // A service manager signals every process of the unit, but the gateway lets scripts finish while it drains.
  std::signal(SIGTERM, SIG_IGN);
  gateway_link gateway;
  js_engine engine;
  confine_process();
  const auto order = gateway.receive().value();
  script{engine, gateway, order.at("tools").as_array()}.run(order.at("code").as_string());
  ::_exit(EXIT_SUCCESS);
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  ::_exit(EXIT_FAILURE);
}
