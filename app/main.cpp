#include "app/cli/command_line.hpp"

int main(int count, char** arguments) {
  return holdfast::run_command_line(count, arguments);
}
