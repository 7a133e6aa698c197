#include "app/tools/shell/command_follower.hpp"

#include "app/io/child_process.hpp"
#include "messages/log.hpp"

namespace holdfast {

namespace {

/// A second apart. A shortage of descriptors passes, and should not cost a command its result.
constexpr int max_failed_looks = 60;

} // namespace

std::shared_ptr<command_follower> command_follower::follow(const shell_host& host, call_id call,
                                                           std::optional<shell_job> job, handlers on) {
  auto follower = std::make_shared<command_follower>(host, call, std::move(job), std::move(on));
  follower->look();
  return follower;
}

command_follower::command_follower(const shell_host& host, call_id call, std::optional<shell_job> job,
                                   handlers on)
    : host_(host),
      call_(call),
      job_(std::move(job)),
      on_(std::move(on)),
      control_(host.io),
      retry_(host.io),
      patience_(host.io) {}

void command_follower::stop_command() {
  stopping_ = true;
  if (control_.is_open()) send_to_runner(control_.native_handle(), runner::packet::stop);
}

void command_follower::leave() {
  left_ = true;
  control_.close();
  retry_.cancel();
  patience_.cancel();
}

void command_follower::leave_after(duration patience, std::function<void()> then) {
  patience_.expires_after(patience);
  patience_.async_wait([self = shared_from_this(), then = std::move(then)](auto cancelled) {
    if (cancelled || self->left_) return;
    self->leave();
    then();
  });
}

void command_follower::look() {
  host_.pool.run([folders = host_.folders, call = call_,
                  job = job_] { return job ? folders.launch(call, *job) : folders.look(call); },
                 [self = shared_from_this()](result<command_state> state) { self->take(std::move(state)); });
}

void command_follower::take(result<command_state> state) {
  auto* running = state ? std::get_if<command_running>(&*state) : nullptr;
  if (running && running->new_child != 0) {
    reap_on_exit(host_.io, running->new_child);
    job_.reset();
  }
  if (left_) return;
  if (!state) {
    if (failed_looks_++ == 0) log_scope{"tools"}.warn("{}; trying again", state.error().message);
    if (failed_looks_ < max_failed_looks) return look_again_after(1s);
    state = command_lost{};
  }
  if (!running) {
    leave();
    return on_.ended(*state);
  }
  if (!running->control) return look_again_after(20ms);

  job_.reset();
  failed_looks_ = 0;
  control_.assign(running->control.release());
  if (stopping_) stop_command();
  if (const auto tell = std::exchange(on_.running, {})) tell(*this);
  if (!left_) listen();
}

void command_follower::look_again_after(duration pause) {
  retry_.expires_after(pause);
  retry_.async_wait([self = shared_from_this()](auto cancelled) {
    if (!cancelled && !self->left_) self->look();
  });
}

void command_follower::listen() {
  control_.async_wait(asio::posix::descriptor_base::wait_read,
                      [self = shared_from_this()](auto) { self->read_packets(); });
}

void command_follower::read_packets() {
  while (!left_) {
    const auto packet = receive_from_runner(control_.native_handle());
    if (!packet) {
      control_.close();
      return look();
    }
    if (!*packet) return listen();
    if (on_.told) on_.told(*this, **packet);
  }
}

} // namespace holdfast
