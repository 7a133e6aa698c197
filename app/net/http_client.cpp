#include "app/net/http_client.hpp"

#include <charconv>

#include <boost/asio/post.hpp>

#include "app/net/curl_transfer.hpp"
#include "messages/text.hpp"

namespace holdfast {

using std::chrono::steady_clock;

namespace {

constexpr duration first_lane_lifetime = 60s;
/// The other lanes hold the connections of a burst, which cost memory and descriptors.
constexpr duration extra_lane_lifetime = 2s;
constexpr duration abandoned_call_lifetime = 2s;
/// Bounds how often all transfers are walked for their deadlines.
constexpr duration sweep_spacing = 25ms;

} // namespace

std::optional<std::string_view> incoming_response::header(std::string_view name) const {
  for (std::string_view rest = head; !rest.empty();) {
    const auto line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    if (line.find(':') == name.size() && lowercase(line.substr(0, name.size())) == lowercase(name))
      return trim(line.substr(name.size() + 1));
  }
  return std::nullopt;
}

std::optional<duration> incoming_response::retry_after() const {
  const auto value = header("retry-after");
  if (!value) return std::nullopt;
  double seconds = 0;
  if (!value->empty() && std::from_chars(value->begin(), value->end(), seconds).ptr == value->end() &&
      seconds >= 0)
    return duration{static_cast<std::int64_t>(std::min(seconds, 1e9) * 1000)};
  const auto date = curl_getdate(std::string{*value}.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return age(wall_now(), wall_time{std::chrono::seconds{date}});
}

class http_client::engine {
 public:
  explicit engine(boost::asio::io_context& io) : io_(io), sweeper_(io) {
    static const auto once = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (once != CURLE_OK) throw std::runtime_error{curl_easy_strerror(once)};
  }
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() {
    while (!transfers_.empty()) take(transfers_.begin()->first);
  }

  http_call start(outgoing_request request, data_handler on_data, done_handler on_done) {
    const http_call id{++last_id_};
    auto& transfer = *(transfers_[id] = std::make_shared<curl_transfer>());
    transfer.id = id;
    transfer.request = std::move(request);
    transfer.on_data = std::move(on_data);
    transfer.on_done = std::move(on_done);
    transfer.unread = &unread_;
    transfer.started_at = transfer.active_at = steady_clock::now();
    transfer.easy = spare_handle();
    transfer.configure();
    if (!transfer.stopped) join_lane(transfer);
    if (transfer.stopped) {
      boost::asio::post(io_, [this, id] { finish(id); });
      return id;
    }
    sweep_by(transfer.next_check(transfer.started_at));
    return id;
  }

  /// Takes the transfer away from libcurl. Null if it has ended.
  std::shared_ptr<curl_transfer> take(http_call id) {
    auto node = transfers_.extract(id);
    if (!node) return nullptr;
    auto& transfer = *node.mapped();
    if (transfer.lane) transfer.lane->remove(transfer.easy.get());
    // libcurl only resets an HTTP/2 stream, and cannot be told to drop its connection. So the lane gets no
    // more transfers, and closes its connections when the remaining ones have ended.
    if (transfer.is_connection_suspect(steady_clock::now())) std::erase(lanes_, transfer.lane);
    curl_easy_setopt(transfer.easy.get(), CURLOPT_ERRORBUFFER, nullptr);
    if (std::cmp_less(spare_handles_.size(), transfers_per_lane))
      spare_handles_.push_back(std::move(transfer.easy));
    return std::move(node.mapped());
  }

  void abandon(http_call id) {
    const auto transfer = find(id);
    if (!transfer) return;
    transfer->on_done = nullptr;
    if (transfer->response.ended) return;
    transfer->started_at = steady_clock::now();
    transfer->request.total_timeout = abandoned_call_lifetime;
    sweep_by(transfer->deadline());
  }

 private:
  using lane_list = std::vector<std::shared_ptr<curl_lane>>;

  std::shared_ptr<curl_transfer> find(http_call id) const {
    const auto found = transfers_.find(id);
    return found == transfers_.end() ? nullptr : found->second;
  }

  curl_handle spare_handle() {
    if (spare_handles_.empty()) return make_curl_handle();
    auto handle = std::move(spare_handles_.back());
    spare_handles_.pop_back();
    return handle;
  }

  void join_lane(curl_transfer& transfer) {
    try {
      transfer.lane = lane_with_room(transfer.request.may_connect ? guarded_lanes_ : lanes_);
    } catch (const std::system_error& fault) {
      return transfer.stop(http_fault::unreachable, fault.what());
    }
    transfer.lane->add(transfer.easy.get());
  }

  std::shared_ptr<curl_lane> lane_with_room(lane_list& lanes) {
    for (const auto& lane : lanes)
      if (lane->transfers() < transfers_per_lane) return lane;
    if (!lanes.empty()) sweep_by(steady_clock::now() + extra_lane_lifetime);
    return lanes.emplace_back(std::make_shared<curl_lane>(io_, [this](curl_lane& lane) { deliver(lane); }));
  }

  /// Runs the callbacks, now that libcurl is no longer on the stack.
  void deliver(curl_lane& lane) {
    std::vector<http_call> ended;
    while (const CURLMsg* message = lane.next_ended()) {
      void* owner = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
      auto& transfer = *static_cast<curl_transfer*>(owner);
      transfer.conclude(message->data.result);
      ended.push_back(transfer.id);
    }
    for (const auto id : std::exchange(unread_, {})) {
      // This copy keeps the callback alive if it cancels its own call.
      const auto transfer = find(id);
      if (!transfer) continue;
      if (!transfer->response.ended) transfer->release_body();
      const auto bytes = std::exchange(transfer->response.body, {});
      if (transfer->on_done && !bytes.empty()) transfer->on_data(transfer->response, bytes);
    }
    for (const auto id : ended) finish(id);
  }

  void finish(http_call id) {
    if (const auto transfer = take(id); transfer && transfer->on_done)
      transfer->on_done(transfer->take_outcome());
  }

  /// One timer serves all deadlines, so that a request does not pay for setting its own.
  void sweep_by(steady_time time) {
    if (time >= next_sweep_) return;
    next_sweep_ = time;
    sweeper_.expires_at(time);
    sweeper_.async_wait([this](boost::system::error_code cancelled) {
      if (!cancelled) sweep();
    });
  }

  void sweep() {
    const auto now = steady_clock::now();
    auto next = next_sweep_ = steady_time::max();
    std::vector<http_call> overdue;
    for (const auto& [id, transfer] : transfers_) {
      if (transfer->deadline() <= now) {
        transfer->stop_as_overdue();
        overdue.push_back(id);
      }
      next = std::min(next, transfer->next_check(now));
    }
    for (auto* lanes : {&lanes_, &guarded_lanes_}) {
      if (lanes->empty()) continue;
      std::erase_if(*lanes, [&, first = lanes->front()](const auto& lane) {
        const auto lifetime = lane == first ? first_lane_lifetime : extra_lane_lifetime;
        return lane->transfers() == 0 && lane->last_used() + lifetime <= now;
      });
      if (!lanes->empty())
        next = std::min(next, now + (lanes->size() > 1 ? extra_lane_lifetime : first_lane_lifetime));
    }
    if (lanes_.empty()) spare_handles_.clear();
    sweep_by(std::max(next, now + sweep_spacing));
    for (const auto id : overdue) finish(id);
  }

  boost::asio::io_context& io_;
  lane_list lanes_;
  /// These keep no connection, so not even a redirect finds one that was never judged.
  lane_list guarded_lanes_;
  std::vector<curl_handle> spare_handles_;
  std::unordered_map<http_call, std::shared_ptr<curl_transfer>> transfers_;
  std::vector<http_call> unread_;
  std::int64_t last_id_{};
  boost::asio::steady_timer sweeper_;
  steady_time next_sweep_ = steady_time::max();
};

http_client::http_client(boost::asio::io_context& io) : io_(io) {}

http_client::~http_client() = default;

http_call http_client::send(outgoing_request request, done_handler on_done) {
  return stream(std::move(request), nullptr, std::move(on_done));
}

http_call http_client::stream(outgoing_request request, data_handler on_data, done_handler on_done) {
  if (!engine_) engine_ = std::make_unique<engine>(io_);
  return engine_->start(std::move(request), std::move(on_data), std::move(on_done));
}

void http_client::cancel(http_call call) {
  if (engine_) engine_->take(call);
}

void http_client::abandon(http_call call) {
  if (engine_) engine_->abandon(call);
}

} // namespace holdfast
